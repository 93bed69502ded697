#include "status.h"

static bool may_last(const struct cm_id *id) {
  switch (id->state) {
  case CM_LISTEN:
  case CM_ADDR_BOUND:
  case CM_UNKNOWN:
    return true;
  case CM_ADDR_RESOLVED:
  case CM_ROUTE_RESOLVED:
    return id->port_space == SPACE_UDP || id->port_space == SPACE_IPOIB;
  default:
    return false;
  }
}

/* The kernel says `connect` from the request on, whatever becomes of it. */
static enum wait wait_of(const struct device *device,
                         const struct tracked_id *tracked,
                         const struct id_history *history,
                         const struct events *events) {
  const struct cm_id *id = &tracked->id;

  if (id->state != CM_CONNECT)
    return may_last(id) ? WAIT_NONE : WAIT_NEXT_STATE;
  /* Accepting gives an ID a QP number, even if it has no QP. */
  if (tracked->role == ROLE_SERVER && !id->qp_number)
    return WAIT_ACCEPT;
  if (events && events_is_unanswered(events, device->info.index, id))
    return WAIT_ANSWER;
  return history->qp_is_down ? WAIT_QP : WAIT_NONE;
}

static bool is_cut_off(const struct device *device,
                       const struct tracked_id *tracked) {
  const struct port *port = device_port(device, tracked->id.port);
  return (port && port->is_down) || (tracked->path && tracked->path->is_down);
}

void status_update(struct watched *watched, const struct events *events,
                   nanoseconds now, nanoseconds stuck_after) {
  const struct device *device = &watched->device;

  for (size_t i = 0; i < device->ids.count; i++) {
    struct tracked_id *tracked = &device->ids.items[i];
    struct id_history *history = &watched->id_histories.items[i];

    if (tracked->wait == WAIT_NONE)
      history->waiting_since = now;
    tracked->wait = (uint8_t)wait_of(device, tracked, history, events);
    tracked->is_stuck = tracked->wait != WAIT_NONE &&
                        now - history->waiting_since >= stuck_after;
    tracked->is_up = tracked->id.state == CM_CONNECT &&
                     tracked->wait == WAIT_NONE && !is_cut_off(device, tracked);
  }
}
