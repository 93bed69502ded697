#include "columns.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const struct column_info columns[COLUMN_COUNT] = {
    [COLUMN_LINK] = {"LINK", "device and port", false},
    [COLUMN_LOCAL] = {"LOCAL", "local address and port", false},
    [COLUMN_REMOTE] = {"REMOTE", "remote address and port", false},
    [COLUMN_OWNER] = {"OWNER", "[module], or process(pid)", false},
    [COLUMN_DEVICE] = {"DEVICE", "RDMA device", false},
    [COLUMN_PORT] = {"PORT", "port of the device", true},
    [COLUMN_ID] = {"ID", "the kernel's number for the ID", true},
    [COLUMN_STATE] = {"STATE", "state of the ID", false},
    [COLUMN_PORT_SPACE] = {"PORT_SPACE", "tcp, udp, ib, ipoib or sdp", false},
    [COLUMN_ROLE] = {"ROLE", "server or client", false},
    [COLUMN_SERVICE] = {"SERVICE", "the name that the rules give", false},
    [COLUMN_MODULE] = {"MODULE", "owning kernel module", false},
    [COLUMN_PID] = {"PID", "owning process", true},
    [COLUMN_PROCESS] = {"PROCESS", "its command name", false},
    [COLUMN_LOCAL_ADDRESS] = {"LOCAL_ADDRESS", "local address or GID", false},
    [COLUMN_LOCAL_PORT] = {"LOCAL_PORT", "local port number", true},
    [COLUMN_REMOTE_ADDRESS] = {"REMOTE_ADDRESS", "remote address or GID",
                               false},
    [COLUMN_REMOTE_PORT] = {"REMOTE_PORT", "remote port number", true},
    [COLUMN_QPN] = {"QPN", "queue pair number", true},
    [COLUMN_QP_TYPE] = {"QP_TYPE", "RC, UD and so on", false},
    [COLUMN_TRANSPORT] = {"TRANSPORT", "IB, RoCE, iWARP or OPA", false},
    [COLUMN_NETDEV] = {"NETDEV", "network interface of the port", false},
    [COLUMN_QP_STATE] = {"QP_STATE", "state of the queue pair", false},
    [COLUMN_CGROUP] = {"CGROUP", "the process's longest cgroup path", false},
    [COLUMN_RULE] = {"RULE", "FILE:LINE of the rule that matched", false},
    [COLUMN_AGE] = {"AGE", "seconds seen in this state, with --watch", true},
};

static const char *number_if(bool is_present, uint64_t number, char *buffer) {
  if (!is_present)
    return NULL;
  snprintf(buffer, CELL_SIZE, "%" PRIu64, number);
  return buffer;
}

static const char *address_text(const struct endpoint *end, char *buffer) {
  if (end->family == FAMILY_NONE)
    return NULL;
  endpoint_format_address(end, buffer);
  return buffer;
}

static const char *endpoint_text(const struct endpoint *end, char *buffer) {
  char address[ADDRESS_TEXT_SIZE];
  if (!address_text(end, address))
    return NULL;
  snprintf(buffer, CELL_SIZE, end->family == FAMILY_IPV4 ? "%s:%u" : "[%s]:%u",
           address, end->port);
  return buffer;
}

static const char *link_text(const struct row *row, char *buffer) {
  uint32_t port = row->facts.id.port;
  if (port == PORT_ANY)
    snprintf(buffer, CELL_SIZE, "%s/any", row->device->info.name);
  else
    snprintf(buffer, CELL_SIZE, "%s/%" PRIu32, row->device->info.name, port);
  return buffer;
}

static const char *owner_text(const struct candidate *facts, char *buffer) {
  if (facts->id.module)
    snprintf(buffer, CELL_SIZE, "[%s]", facts->id.module);
  else if (facts->process)
    snprintf(buffer, CELL_SIZE, "%s(%" PRIu32 ")", facts->process->name,
             facts->process->pid);
  else
    return NULL;
  return buffer;
}

static const char *longest_cgroup(const struct process *process) {
  const char *longest = NULL;
  if (!process)
    return NULL;
  FOR_EACH_CGROUP (path, process)
    if (!longest || strlen(path) > strlen(longest))
      longest = path;
  return longest;
}

static const char *rule_text(const struct rule *rule, char *buffer) {
  if (!rule)
    return NULL;
  snprintf(buffer, CELL_SIZE, "%s:%zu", rule->file, rule->line);
  return buffer;
}

/* What a QP without an ID does not have. */
static const char *id_cell(enum column column, const struct tracked_id *tracked,
                           nanoseconds now, char *buffer) {
  const struct cm_id *id = &tracked->id;

  switch (column) {
  case COLUMN_ID:
    return number_if(id->has_number, id->number, buffer);
  case COLUMN_STATE:
    return cm_state_names[id->state];
  case COLUMN_PORT_SPACE:
    return port_space_names[id->port_space];
  case COLUMN_ROLE:
    return role_names[tracked->role];
  case COLUMN_LOCAL:
    return endpoint_text(&id->local, buffer);
  case COLUMN_REMOTE:
    return endpoint_text(&id->remote, buffer);
  case COLUMN_LOCAL_ADDRESS:
    return address_text(&id->local, buffer);
  case COLUMN_REMOTE_ADDRESS:
    return address_text(&id->remote, buffer);
  case COLUMN_LOCAL_PORT:
    return number_if(id->local.family != FAMILY_NONE, id->local.port, buffer);
  case COLUMN_REMOTE_PORT:
    return number_if(id->remote.family != FAMILY_NONE, id->remote.port, buffer);
  case COLUMN_AGE:
    return number_if(id->has_number,
                     (now - tracked->state_since + SECOND / 2) / SECOND,
                     buffer);
  default:
    return NULL;
  }
}

const char *cell_text(enum column column, const struct row *row,
                      nanoseconds now, char buffer[CELL_SIZE]) {
  const struct cm_id *id = &row->facts.id;
  const struct process *process = row->facts.process;
  const struct port *port = device_port(row->device, id->port);
  bool has_port = port && port->state == KNOWN;
  enum transport transport =
      has_port ? port->info.transport : row->device->info.transport;
  bool has_qp = id->qp_number || !row->tracked;

  switch (column) {
  case COLUMN_LINK:
    return link_text(row, buffer);
  case COLUMN_DEVICE:
    return row->device->info.name;
  case COLUMN_PORT:
    return number_if(id->port != PORT_ANY, id->port, buffer);
  case COLUMN_TRANSPORT:
    return transport == TRANSPORT_UNKNOWN ? NULL : transport_names[transport];
  case COLUMN_NETDEV:
    return has_port && port->info.netdev[0] ? port->info.netdev : NULL;
  case COLUMN_OWNER:
    return owner_text(&row->facts, buffer);
  case COLUMN_MODULE:
    return id->module;
  case COLUMN_PID:
    return process ? number_if(true, process->pid, buffer) : NULL;
  case COLUMN_PROCESS:
    return process ? process->name : NULL;
  case COLUMN_CGROUP:
    return longest_cgroup(process);
  case COLUMN_SERVICE:
    return row->facts.service;
  case COLUMN_RULE:
    return rule_text(row->verdict->rule, buffer);
  case COLUMN_QPN:
    return number_if(has_qp, id->qp_number, buffer);
  case COLUMN_QP_TYPE:
    return has_qp ? qp_type_name(id->qp_type) : NULL;
  case COLUMN_QP_STATE:
    return row->qp_state == QP_NONE ? NULL : qp_state_names[row->qp_state];
  default:
    return row->tracked ? id_cell(column, row->tracked, now, buffer) : NULL;
  }
}
