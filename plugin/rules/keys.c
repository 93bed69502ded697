/* The keys. Each is one row, and one function that gives its fact. */
#include "term.h"

static const struct fact no_fact;

static struct fact number_if(bool exists, uint32_t number) {
  return exists ? (struct fact){"", 0, number} : no_fact;
}

static struct fact name_fact(const char *name, uint32_t number) {
  return name ? (struct fact){name, (uint32_t)strlen(name) + 1, number}
              : no_fact;
}

/* Four bytes if the kernel gave it as IPv4. */
static struct fact address_fact(const struct endpoint *end) {
  uint32_t size = end->family == FAMILY_IPV4 ? 4 : ADDRESS_SIZE;
  const char *bytes = (const char *)end->address.bytes + ADDRESS_SIZE - size;
  return end->family == FAMILY_NONE ? no_fact
                                    : (struct fact){bytes, size, end->port};
}

static struct fact service(const struct candidate *it) {
  return name_fact(it->service, 0);
}

static struct fact role(const struct candidate *it) {
  return number_if(it->role != ROLE_COUNT, it->role);
}

static struct fact local_address(const struct candidate *it) {
  return address_fact(&it->id.local);
}

static struct fact local_port(const struct candidate *it) {
  return number_if(it->id.local.family != FAMILY_NONE, it->id.local.port);
}

static struct fact remote_address(const struct candidate *it) {
  return address_fact(&it->id.remote);
}

static struct fact remote_port(const struct candidate *it) {
  return number_if(it->id.remote.family != FAMILY_NONE, it->id.remote.port);
}

static struct fact port_space(const struct candidate *it) {
  return number_if(true, it->id.port_space);
}

static struct fact device(const struct candidate *it) {
  return name_fact(it->device, it->id.port);
}

static struct fact module(const struct candidate *it) {
  return name_fact(it->id.module, 0);
}

static struct fact process(const struct candidate *it) {
  return it->process ? name_fact(it->process->name, 0) : no_fact;
}

static struct fact cgroup(const struct candidate *it) {
  return it->process ? (struct fact){it->process->cgroups,
                                     (uint32_t)it->process->cgroups_size, 0}
                     : no_fact;
}

static struct fact state(const struct candidate *it) {
  return number_if(it->id.state != CM_STATE_COUNT, it->id.state);
}

static struct fact pid(const struct candidate *it) {
  return it->process ? number_if(true, it->process->pid) : no_fact;
}

static struct fact id(const struct candidate *it) {
  return number_if(it->id.has_number, it->id.number);
}

static struct fact port(const struct candidate *it) {
  return number_if(it->device, it->id.port);
}

#define KEY(name, ...)                                                         \
  { #name, name, __VA_ARGS__ }

/* In the order in which a sentence tells them. */
const struct key filter_keys[] = {
    KEY(service, &service_type, FOR_EXPECTATIONS, "of",
        "service, as the rules name it"),
    KEY(role, &role_type, FOR_RULES, "as", "server or client"),
    KEY(local_address, &prefix_type, FOR_RULES, "at",
        "address, or prefix such as 10.20.0.0/16"),
    KEY(local_port, &port_range_type, FOR_RULES, "on local port",
        "4420, or 4420-4430"),
    KEY(remote_address, &prefix_type, FOR_RULES, "to",
        "the peer's address or prefix"),
    KEY(remote_port, &port_range_type, FOR_RULES, "on remote port",
        "the peer's port or range"),
    KEY(port_space, &port_space_type, FOR_RULES, "in port space",
        "tcp, udp, ib, ipoib or sdp"),
    KEY(device, &name_type, FOR_RULES, "on", "RDMA device"),
    KEY(module, &module_type, FOR_RULES, "in module", "owning kernel module"),
    KEY(process, &process_type, FOR_RULES, "in process", "command name"),
    KEY(cgroup, &name_type, FOR_RULES, "in cgroup", "cgroup path"),
    KEY(state, &state_type, FOR_COMMAND, NULL,
        "listen, connect, addr_resolved, ..."),
    KEY(pid, &number_type, FOR_COMMAND, NULL, "owning process"),
    KEY(id, &number_type, FOR_COMMAND, NULL, "the kernel's number for the ID"),
    KEY(port, &device_port_type, FOR_COMMAND, NULL,
        "port of the device, or any"),
};

const size_t filter_key_count = LENGTH(filter_keys);
_Static_assert(LENGTH(filter_keys) <= MAX_KEYS, "raise MAX_KEYS");

const struct key *key_named(const char *name) {
  for (size_t i = 0; i < filter_key_count; i++)
    if (strcmp(name, filter_keys[i].name) == 0)
      return &filter_keys[i];
  return NULL;
}
