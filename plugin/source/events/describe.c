#include "describe.h"

#include <netinet/in.h>

struct endpoint describe_endpoint(const __u8 bytes[EVENT_SOCKADDR_SIZE]) {
  union {
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
    struct {
      uint16_t family_key_and_flow[4];
      struct address gid;
      uint16_t service_id[4]; /* big-endian, with the port last */
    } ib;
  } as;
  struct endpoint endpoint = {0};

  memcpy(&as, bytes, EVENT_SOCKADDR_SIZE);
  switch (as.ipv4.sin_family) {
  case AF_INET:
    return (struct endpoint){address_from_ipv4(&as.ipv4.sin_addr),
                             ntohs(as.ipv4.sin_port), FAMILY_IPV4};
  case AF_INET6:
    memcpy(endpoint.address.bytes, &as.ipv6.sin6_addr, ADDRESS_SIZE);
    endpoint.port = ntohs(as.ipv6.sin6_port);
    endpoint.family = FAMILY_IPV6;
    return endpoint;
  case AF_IB:
    return (struct endpoint){as.ib.gid, ntohs(as.ib.service_id[3]), FAMILY_GID};
  default:
    return endpoint;
  }
}

struct cm_id describe_id(const struct event *event) {
  return (struct cm_id){
      .number = event->has_device ? event->number : 0,
      .has_number = event->has_device,
      .port = event->has_device ? event->port : PORT_ANY,
      .qp_number = event->qp_number,
      .local = describe_endpoint(event->local),
      .remote = describe_endpoint(event->remote),
      .state = event->state < CM_UNKNOWN ? event->state : CM_UNKNOWN,
      .port_space = port_space_from_kernel(event->port_space),
      .qp_type = event->qp_type,
  };
}

/* `names` run from the leaf upwards, so the path is written from its end. */
static size_t write_path(const char *names, size_t size, char *path) {
  if (!size) {
    memcpy(path, "/", sizeof "/");
    return sizeof "/";
  }
  char *start = path + size;
  *start = '\0';
  for (const char *name = names; start > path; name += strlen(name) + 1) {
    size_t length = strlen(name);
    start -= length + 1;
    *start = '/';
    memcpy(start + 1, name, length);
  }
  return size + 1;
}

size_t describe_cgroups(const struct event *event,
                        char paths[2 * EVENT_CGROUPS_SIZE]) {
  const char *names = (const char *)(event + 1);
  size_t first = 0;
  size_t size = 0;

  for (size_t i = 0; i < event->cgroups_size && i < EVENT_CGROUPS_SIZE; i++) {
    bool is_root = !names[i] && (i == first || !names[i - 1]);
    if (is_root) {
      size += write_path(names + first, i - first, paths + size);
      first = i + 1;
    }
  }
  return size;
}
