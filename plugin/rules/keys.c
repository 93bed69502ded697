/* The keys. Each is one row, and one function that gives its fact. */
#include "term.h"

static const struct fact no_fact;

static struct fact number_if(bool exists, uint32_t number) {
  return exists ? (struct fact){"", 0, number} : no_fact;
}

struct fact name_fact(const char *name, uint32_t number) {
  return name ? (struct fact){name, (uint32_t)strlen(name) + 1, number}
              : no_fact;
}

/* Four bytes if the kernel gave it as IPv4. */
struct fact address_fact(const struct endpoint *end) {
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
  return number_if(it->id.port_space != SPACE_COUNT, it->id.port_space);
}

static struct fact device(const struct candidate *it) {
  return name_fact(it->device, it->id.port);
}

static struct fact module(const struct candidate *it) {
  return name_fact(it->id.module, 0);
}

static struct fact process(const struct candidate *it) {
  return it->process ? name_fact(it->process->name, it->process->pid) : no_fact;
}

static struct fact cgroup(const struct candidate *it) {
  return it->process ? (struct fact){it->process->cgroups,
                                     (uint32_t)it->process->cgroups_size, 0}
                     : no_fact;
}

static struct fact target(const struct candidate *it) {
  return (struct fact){it->targets.bytes, it->targets.size, 0};
}

static struct fact volume(const struct candidate *it) {
  return (struct fact){it->volumes.bytes, it->volumes.size, 0};
}

static struct fact state(const struct candidate *it) {
  return number_if(it->id.state != CM_STATE_COUNT,
                   state_number(it->id.state, it->is_up));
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

static struct fact session(const struct candidate *it) {
  return (struct fact){it->sessions.bytes, it->sessions.size, 0};
}

static struct fact storage_state(const struct candidate *it) {
  return (struct fact){it->states.bytes, it->states.size, 0};
}

static struct fact host(const struct candidate *it) {
  return name_fact(it->host, 0);
}

static struct fact netns(const struct candidate *it) {
  return name_fact(it->netns, 0);
}

static struct fact family(const struct candidate *it) {
  return number_if(true, it->id.local.family != FAMILY_NONE
                             ? it->id.local.family
                             : it->id.remote.family);
}

static struct fact stuck(const struct candidate *it) {
  return number_if(true, it->is_stuck);
}

#define KEY(name, ...)                                                         \
  { #name, name, __VA_ARGS__ }

/* In the order in which a sentence tells them. */
const struct key filter_keys[] = {
    KEY(service, &service_type, FOR_EXPECTATIONS, "of",
        "service, as the rules name it"),
    KEY(role, &role_type, FOR_RULES, "as", "server or client"),
    KEY(local_address, &prefix_type, FOR_RULES, "at",
        "192.0.2.1, 10.20.0.0/16 or 192.0.2.1:4420"),
    KEY(local_port, &port_range_type, FOR_RULES, "on local port",
        "4420, or 4420-4430"),
    KEY(remote_address, &prefix_type, FOR_RULES, "to",
        "likewise, for the peer"),
    KEY(remote_port, &port_range_type, FOR_RULES, "on remote port",
        "likewise, for the peer"),
    KEY(port_space, &port_space_type, FOR_RULES, "in port space",
        "tcp, udp, ib, ipoib or sdp"),
    KEY(device, &device_type, FOR_RULES, "on",
        "mlx5_0, or one port as mlx5_0/1"),
    KEY(module, &module_type, FOR_RULES, "in module", "owning kernel module"),
    KEY(process, &process_type, FOR_RULES, "in process", "command name"),
    KEY(cgroup, &cgroup_type, FOR_RULES, "in cgroup", "cgroup path"),
    KEY(target, &name_type, FOR_RULES, "for target", "NQN, IQN or export"),
    KEY(volume, &volume_type, FOR_RULES, "for volume",
        "NVMe namespace, or NFS mount point"),
    KEY(state, &state_type, FOR_COMMAND, NULL,
        "listen, connect, ...; or established, if it is up"),
    KEY(pid, &number_type, FOR_COMMAND, NULL, "owning process"),
    KEY(id, &number_type, FOR_COMMAND, NULL, "the kernel's number for the ID"),
    KEY(port, &device_port_type, FOR_COMMAND, NULL,
        "port of the device, or any"),
    KEY(session, &name_type, FOR_COMMAND, NULL,
        "name or target of a storage session"),
    KEY(netns, &name_type, FOR_COMMAND, NULL, "another network namespace"),
    KEY(host, &name_type, FOR_COMMAND, NULL, "with --from, the host's name"),
    KEY(storage_state, &name_type, FOR_COMMAND, NULL, NULL),
    KEY(family, &family_type, FOR_COMMAND, NULL, NULL),
    KEY(stuck, &number_type, FOR_COMMAND, NULL, NULL),
};

const size_t filter_key_count = LENGTH(filter_keys);
_Static_assert(LENGTH(filter_keys) <= MAX_KEYS, "raise MAX_KEYS");

const struct key *key_named(const char *name) {
  for (size_t i = 0; i < filter_key_count; i++)
    if (strcmp(name, filter_keys[i].name) == 0)
      return &filter_keys[i];
  return NULL;
}
