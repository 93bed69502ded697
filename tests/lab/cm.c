#include "cm.h"

#include <arpa/inet.h>
#include <endian.h>
#include <infiniband/ib.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RESOLVE_TIMEOUT_MS = 10000 };

int parse_number(const char *text, int least) {
  char *end;
  long number = strtol(text, &end, 10);
  if (end == text || *end || number < least || number > INT_MAX)
    errx(2, "expected a number from %d, not %s", least, text);
  return (int)number;
}

enum rdma_port_space parse_port_space(const char *name) {
  if (strcmp(name, "tcp") == 0)
    return RDMA_PS_TCP;
  if (strcmp(name, "udp") == 0)
    return RDMA_PS_UDP;
  if (strcmp(name, "ib") == 0)
    return RDMA_PS_IB;
  if (strcmp(name, "ipoib") == 0)
    return RDMA_PS_IPOIB;
  errx(2, "unknown port space %s", name);
}

struct sockaddr_storage parse_address(const char *text, int port,
                                      enum rdma_port_space space) {
  union {
    struct sockaddr_storage any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_ib ib;
  } address = {0};

  if (strncmp(text, "ib:", 3) == 0 &&
      inet_pton(AF_INET6, text + 3, &address.ib.sib_addr)) {
    address.ib.sib_family = AF_IB;
    address.ib.sib_pkey = UINT16_MAX;
    address.ib.sib_sid = htobe64((uint64_t)space << 16 | (uint16_t)port);
    address.ib.sib_sid_mask = UINT64_MAX;
  } else if (inet_pton(AF_INET, text, &address.v4.sin_addr)) {
    address.v4.sin_family = AF_INET;
    address.v4.sin_port = htons((uint16_t)port);
  } else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr)) {
    address.v6.sin6_family = AF_INET6;
    address.v6.sin6_port = htons((uint16_t)port);
  } else {
    errx(2, "bad address %s", text);
  }
  return address.any;
}

struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
                               enum rdma_cm_event_type wanted) {
  struct rdma_cm_event *event;
  TRY(rdma_get_cm_event(channel, &event));
  struct rdma_cm_id *id = event->id;
  if (event->event != wanted) {
    warnx("%s, status %d", rdma_event_str(event->event), event->status);
    id = NULL;
  }
  rdma_ack_cm_event(event);
  return id;
}

void resolve_address(struct rdma_cm_id *id, struct sockaddr_storage *remote) {
  TRY(rdma_resolve_addr(id, NULL, (struct sockaddr *)remote,
                        RESOLVE_TIMEOUT_MS));
  if (!await_event(id->channel, RDMA_CM_EVENT_ADDR_RESOLVED))
    exit(1);
}

void resolve_route(struct rdma_cm_id *id) {
  TRY(rdma_resolve_route(id, RESOLVE_TIMEOUT_MS));
  if (!await_event(id->channel, RDMA_CM_EVENT_ROUTE_RESOLVED))
    exit(1);
}

void add_qp(struct rdma_cm_id *id) {
  struct ibv_qp_init_attr wanted = {.cap = {1, 1, 1, 1, 0},
                                    .qp_type = id->qp_type};
  TRY(rdma_create_qp(id, NULL, &wanted));
}

int detach(void) {
  int ready[2];
  TRY(pipe(ready));
  pid_t child = fork();
  TRY(child < 0);
  if (child == 0) {
    close(ready[0]);
    /* Or $(...) in the caller would wait for the child too. */
    TRY(!freopen("/dev/null", "w", stdout));
    return ready[1];
  }

  char byte;
  close(ready[1]);
  if (read(ready[0], &byte, 1) != 1)
    exit(1);
  printf("%d\n", child);
  exit(0);
}

void report_ready(int descriptor) {
  TRY(write(descriptor, "", 1) != 1);
  close(descriptor);
}

void hold(void) {
  for (;;)
    pause();
}
