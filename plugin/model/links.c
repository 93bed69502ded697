/* Which devices and ports the host is meant to have. */
#include "tracker.h"

#include <inttypes.h>

struct link_record *link_find(const struct tracker *tracker,
                              uint64_t device_identity, uint32_t number) {
  return table_find(&tracker->links, link_identity(device_identity, number));
}

static bool is_device(const struct link_record *record) {
  return record->link.number == PORT_ANY;
}

static bool is_the_same(const struct link_record *record,
                        const struct device *device) {
  return record->generation == device->info.generation &&
         record->index == device->info.index;
}

static bool has_its_name(const struct link_record *record,
                         const struct device *device) {
  return strcmp(record->link.name, device->title) == 0;
}

/* Gives devices that have none yet a link that no other device has taken. */
static void identify(struct tracker *tracker,
                     bool (*matches)(const struct link_record *,
                                     const struct device *)) {
  FOR_EACH_DEVICE (device, tracker->reading) {
    if (device->reading == READING_GONE)
      continue;
    struct link_record *found = link_find(tracker, device->identity, PORT_ANY);
    if (!found)
      FOR_EACH_RECORD (struct link_record, record, &tracker->links)
        if (is_device(record) && !record->link.device &&
            matches(record, device))
          found = record;
    device->identity = found ? found->link.identity : 0;
    if (found)
      found->link.device = device;
  }
}

static struct link_record *link_get(struct tracker *tracker,
                                    const struct device *device,
                                    uint32_t number) {
  struct link_record *record =
      table_get(&tracker->links, link_identity(device->identity, number));

  if (record) {
    record->link.device_identity = device->identity;
    record->link.number = number;
    record->link.device = device;
  }
  return record;
}

static void update_port(struct tracker *tracker, const struct device *device,
                        const struct port *port, bool is_renamed,
                        bool has_moved) {
  struct link_record *record = link_get(tracker, device, port->number);
  if (!record)
    return;

  struct link *link = &record->link;
  if (is_renamed || !link->name[0])
    snprintf(link->name, sizeof link->name, "%s/%" PRIu32, device->title,
             port->number);
  link->port = port;
  link->is_known = port->state == KNOWN;
  /* The kernel destroys the IDs of a device that changes its namespace. */
  if (has_moved)
    record->has_been_active = record->held_ids = false;
  if (link->is_known)
    link->is_down = port->is_down;
  record->has_been_active |= link->is_known && !port->is_down;
}

/* The clock is the seed, so that none is given again after a restart. */
static uint64_t new_identity(struct tracker *tracker) {
  if (tracker->last_identity < tracker->reading->time)
    tracker->last_identity = tracker->reading->time;
  return ++tracker->last_identity;
}

static void update_device(struct tracker *tracker, struct device *device) {
  const char *netns = device->netns ? device->netns : "";
  bool is_new = !device->identity;

  if (is_new)
    device->identity = new_identity(tracker);
  struct link_record *record = link_get(tracker, device, PORT_ANY);
  if (!record)
    return;

  bool is_renamed = !has_its_name(record, device);
  bool has_moved = strcmp(record->netns, netns) != 0;
  if (!is_new && !is_the_same(record, device)) {
    record->resets++;
    record->back_at = tracker->reading->time;
  }
  record->generation = device->info.generation;
  record->index = device->info.index;
  if (is_renamed)
    snprintf(record->link.name, LINK_NAME_SIZE, "%s", device->title);
  if (has_moved)
    snprintf(record->netns, sizeof record->netns, "%s", netns);

  FOR_EACH (port, &device->ports)
    if (port->state != NOT_THERE)
      update_port(tracker, device, port, is_renamed, has_moved);
}

/* What another reader could see, or an earlier configuration, has not vanished
 * for being out of this one's sight. */
static bool is_out_of_sight(const struct tracker *tracker,
                            const struct link_record *record) {
  const struct device *device = record->link.device;

  if (device)
    return !device->has_vanished;
  return record->netns[0] ? !tracker->settings->all_namespaces ||
                                tracker->reading->faults[SOURCE_NAMESPACES]
                          : !selection_includes(&tracker->settings->devices,
                                                record->link.name);
}

static void drop(struct tracker *tracker, struct link_record *record,
                 enum ending ending) {
  note_departure(tracker, record->link.identity,
                 is_device(record) ? "device" : "port", record->link.name,
                 ending);
  table_remove(&tracker->links, record);
}

void links_update(struct tracker *tracker) {
  FOR_EACH_RECORD (struct link_record, record, &tracker->links) {
    record->link.device = NULL;
    record->link.port = NULL;
    record->link.is_known = false;
    record->sessions = record->sessions_down = 0;
    record->session_ids = record->volume_ids = 0;
    record->is_wanted = false;
  }
  identify(tracker, is_the_same);
  identify(tracker, has_its_name);
  FOR_EACH_DEVICE (device, tracker->reading) {
    struct link_record *left =
        device->reading == READING_GONE
            ? link_find(tracker, device->identity, PORT_ANY)
            : NULL;
    if (left && !left->link.device)
      left->link.device = device;
    if (device->reading != READING_GONE)
      update_device(tracker, device);
  }

  FOR_EACH_RECORD (struct link_record, record, &tracker->links) {
    struct link *link = &record->link;
    if (!is_device(record) || tracker->reading->list_failed || memory_ran_out())
      continue;
    link->is_gone = !link->device || link->device->reading == READING_GONE;
    if (link->is_gone && is_out_of_sight(tracker, record))
      drop(tracker, record, ENDING_UNSEEN);
  }
}

static void count_sessions(struct tracker *tracker) {
  FOR_EACH (each, &tracker->shown) {
    const struct tracked_session *tracked = &(*each)->tracked;
    const uint32_t numbers[] = {PORT_ANY, tracked->session.port};

    for (size_t i = 0; i < LENGTH(numbers); i++) {
      struct link_record *record =
          link_find(tracker, (*each)->device_identity, numbers[i]);
      if (!record)
        continue;
      record->session_ids += tracked->ids;
      if (tracked->is_let_go ||
          (tracked->session.status == SESSION_IDLE && !(*each)->volumes))
        continue;
      record->sessions++;
      record->sessions_down += tracked->is_down;
      record->is_wanted |= (*each)->is_wanted;
    }
  }
}

/* A hang-up that has crossed the link came before the link went down.
 * Connections that were made since the last read need theirs too. */
static bool were_all_hung_up(const struct link_record *record,
                             const struct exchange *exchange) {
  return record->connected_ids && !record->link.port->ids &&
         exchange->hang_ups_answered + exchange->peer_hang_ups >=
             record->connected_ids + exchange->acceptances +
                 exchange->own_acceptances;
}

/* The IDs were read first. So if the port is active now, they are those that it
 * held while it was. Storage is remembered by its sessions, and not here. */
static void note_users(struct link_record *record,
                       const struct exchange *exchange) {
  struct link *link = &record->link;

  if (!link->is_down) {
    record->held_ids = link->port->ids > record->volume_ids;
    link->has_other_clients = link->port->clients > record->session_ids;
  } else if (were_all_hung_up(record, exchange)) {
    record->held_ids = false;
  }
  record->connected_ids = link->is_down ? 0 : link->port->connected_ids;
}

/* A port that is down may have killed its users, so it stays in use without
 * them, until it is active again or is forgotten. */
static void settle_port(struct tracker *tracker, struct link_record *record,
                        struct link_record *device) {
  struct link *link = &record->link;
  const struct port *port = link->port;
  struct exchange exchange = {0};
  bool has_users =
      record->sessions || (port && port->ids > record->volume_ids) ||
      (port && record->has_been_active && link->device->has_programs);

  /* After a reload of the driver, the port is new and has never held an ID. */
  record->held_ids |= (!port || device->back_at == tracker->reading->time) &&
                      link->is_down && link->is_in_use;
  exchange_add(&exchange, port);
  record->had_retries = exchange.stray_requests > 0;
  if (port && link->is_known)
    note_users(record, &exchange);
  link->is_gone = device->link.is_gone;
  link->is_only_remembered = link->is_down && !has_users && record->held_ids;
  note_presence(tracker, &record->absence, !link->is_only_remembered);

  enum ending ending =
      link->is_only_remembered
          ? why_forgotten(tracker, link->identity, &record->absence,
                          tracker->settings->remember_for,
                          (const char *[]){link->name, device->link.name, NULL})
          : ENDING_UNSEEN;
  if (ending) {
    note_departure(tracker, link->identity, "port", link->name, ending);
    record->held_ids = link->is_only_remembered = false;
  }
  link->is_in_use = has_users || record->held_ids;
  device->link.is_in_use |= link->is_in_use && link->is_down;
  device->link.has_other_clients |= link->has_other_clients;
}

/* ForgetAfter ends the wait for a device, but not while storage is gone with
 * it. */
static void settle_device(struct tracker *tracker, struct link_record *record) {
  const struct settings *settings = tracker->settings;
  struct link *link = &record->link;
  nanoseconds limit = record->is_wanted ? NEVER : settings->remember_for;

  if (link->device && link->device->reading == READING_FRESH) {
    size_t connected_ids = 0;

    FOR_EACH (port, &link->device->ports)
      connected_ids += port->connected_ids;
    record->had_connections = connected_ids > record->volume_ids;
  }
  link->is_in_use |= record->had_connections || record->sessions;
  link->is_only_remembered = link->is_gone;
  note_presence(tracker, &record->absence, !link->is_gone);
  if (!link->is_gone)
    return;
  if (!record->sessions_down && settings->forget_after < limit)
    limit = settings->forget_after;
  enum ending ending =
      link->is_in_use ? why_forgotten(tracker, link->identity, &record->absence,
                                      limit, (const char *[]){link->name, NULL})
                      : ENDING_UNUSED;
  if (!ending)
    return;
  FOR_EACH_RECORD (struct link_record, port, &tracker->links)
    if (port != record && port->link.device_identity == link->identity)
      port->ending = ending;
  record->ending = ending;
}

void links_settle(struct tracker *tracker) {
  count_sessions(tracker);
  FOR_EACH_RECORD (struct link_record, record, &tracker->links)
    if (is_device(record))
      record->link.is_in_use = record->link.has_other_clients = false;
  FOR_EACH_RECORD (struct link_record, record, &tracker->links) {
    struct link_record *device =
        link_find(tracker, record->link.device_identity, PORT_ANY);
    if (!device)
      drop(tracker, record, ENDING_UNSEEN);
    else if (device != record)
      settle_port(tracker, record, device);
  }
  FOR_EACH_RECORD (struct link_record, record, &tracker->links)
    if (is_device(record))
      settle_device(tracker, record);

  tracker->snapshot.links.count = 0;
  FOR_EACH_RECORD (struct link_record, record, &tracker->links)
    if (record->ending)
      drop(tracker, record, record->ending);
    else
      array_push(&tracker->snapshot.links, &record->link);
  FOR_EACH (each, &tracker->shown) {
    struct tracked_session *tracked = &(*each)->tracked;
    const struct link_record *port =
        link_find(tracker, (*each)->device_identity, tracked->session.port);
    tracked->link = port ? &port->link : NULL;
    if (session_is_usable(tracked) && !tracked->may_be_between_tries)
      tracked->unusable_since = 0;
    else if (!tracked->unusable_since)
      tracked->unusable_since =
          tracked->is_lost ? tracked->lost_at : tracker->reading->time;
  }
}
