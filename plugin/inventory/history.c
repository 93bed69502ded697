#include "history.h"

static bool may_last(const struct cm_id *id) {
  switch (id->state) {
  case CM_LISTEN:
  case CM_ADDR_BOUND:
  case CM_CONNECT:
  case CM_UNKNOWN:
    return true;
  case CM_ADDR_RESOLVED:
  case CM_ROUTE_RESOLVED:
    return id->port_space == SPACE_UDP || id->port_space == SPACE_IPOIB;
  default:
    return false;
  }
}

static void update_stuck(struct tracked_id *tracked, struct qp_status qp,
                         const struct observation *seen) {
  bool qp_down = tracked->id.state == CM_CONNECT && qp.type == QP_TYPE_RC &&
                 qp.state != QP_RTS;

  if (qp_down && !tracked->qp_down)
    tracked->qp_down_since = seen->now;
  tracked->qp_down = qp_down;
  tracked->qp_state = qp.state;
  if (qp.type != QP_TYPE_UNKNOWN)
    tracked->id.qp_type = qp.type;

  nanoseconds since = qp_down ? tracked->qp_down_since : tracked->state_since;
  tracked->stuck = (qp_down || !may_last(&tracked->id)) &&
                   seen->now - since >= seen->stuck_after;
}

static void update_owner(struct tracked_id *tracked,
                         const struct observation *seen) {
  const struct cm_id *id = &tracked->id;

  const struct process *known = tracked->process;

  if (owners_update(seen->owners, id->thread, &tracked->process) ==
          OWNER_TOO_YOUNG &&
      id->port == PORT_ANY && !known)
    id_reader_want_threads(seen->census);
  if (tracked->process != known)
    tracked->classified = false;
}

static void update(struct tracked_id *tracked, const struct cm_id *id,
                   size_t index, const struct observation *seen) {
  struct qp_status qp = {QP_NONE, QP_TYPE_UNKNOWN};

  if (tracked->id.state != id->state)
    tracked->state_since = seen->now;
  if (!endpoint_equal(&tracked->id.local, &id->local) ||
      !endpoint_equal(&tracked->id.remote, &id->remote))
    tracked->classified = false;
  tracked->id = *id;

  if (index < seen->qps->of_id.count)
    qp = seen->qps->of_id.items[index];
  update_stuck(tracked, qp, seen);
  update_owner(tracked, seen);
}

/* Moves the IDs that have gone to `closed`. Both lists are sorted by number. */
static void set_aside_closed(struct device *device,
                             const struct observation *seen) {
  size_t next = 0;
  size_t kept = 0;

  for (size_t i = 0; i < device->ids.count; i++) {
    const struct tracked_id *old = &device->ids.items[i];
    const struct cm_id *id = NULL;

    if (!old->id.has_number)
      continue;
    while (next < seen->id_count && (!id || id->number < old->id.number))
      id = id_reader_row(seen->census, next++);
    if (id && id->number > old->id.number)
      next--;

    if (!id || id->number != old->id.number || !cm_id_continues(&old->id, id))
      device->closed.items[device->closed.count++] = *old;
    else if (kept++ != i)
      device->ids.items[kept - 1] = *old;
  }
  device->ids.count = kept;
}

/* Works backwards, so that the list can be spread out in place. */
static void merge_census(struct device *device,
                         const struct observation *seen) {
  struct tracked_id *ids = device->ids.items;
  size_t old_left = device->ids.count;

  for (size_t i = seen->id_count; i-- > 0;) {
    const struct cm_id *id = id_reader_row(seen->census, i);

    if (old_left && ids[old_left - 1].id.number == id->number) {
      if (--old_left != i)
        ids[i] = ids[old_left];
      ids[i].opened = false;
    } else {
      ids[i] =
          (struct tracked_id){.state_since = seen->now,
                              .opened = id->has_number && !seen->is_baseline};
    }
    update(&ids[i], id, i, seen);
  }
  device->ids.count = seen->id_count;
}

static void list_bare_qps(struct device *device,
                          const struct observation *seen) {
  device->bare_qp_error = seen->qps->bare_error;
  device->bare_qps.count = seen->qps->bare.count;
  for (size_t i = 0; i < device->bare_qps.count; i++) {
    const struct queue_pair *qp = &seen->qps->bare.items[i];
    device->bare_qps.items[i] =
        (struct tracked_id){.id = {.module = qp->module,
                                   .thread = qp->thread,
                                   .port = qp->port,
                                   .qp_number = qp->number,
                                   .qp_type = qp->type,
                                   .port_space = SPACE_UNKNOWN},
                            .qp_state = qp->state,
                            .is_bare_qp = true};
    update_owner(&device->bare_qps.items[i], seen);
  }
}

int history_update(struct device *device, const struct observation *seen) {
  /* Room that is never written to takes no memory. */
  if (array_reserve(&device->closed, device->ids.count) ||
      array_reserve(&device->ids, seen->id_count) ||
      array_reserve(&device->bare_qps, seen->qps->bare.count))
    return -ENOMEM;

  set_aside_closed(device, seen);
  merge_census(device, seen);
  list_bare_qps(device, seen);
  return 0;
}
