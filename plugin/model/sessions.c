/* Which sessions are there, and whether one that has gone was lost. */
#include "tracker.h"

/* Between two tries an NFS transport can look as if it were idle. */
#define LONGEST_PAUSE (60 * SECOND)

/* Until it has hung up on every queue, a disconnect can look like a loss. */
#define TIME_TO_HANG_UP (4 * SECOND)

uint64_t route_key_of(const struct session *session) {
  uint64_t key = hash_text(hash_text(0, session->module), session->target);

  key = hash_bytes(key, &session->remote.address, ADDRESS_SIZE);
  key = hash_bytes(key, &session->local.address, ADDRESS_SIZE);
  return hash_number(hash_number(key, session->remote.port),
                     session->type_of_service);
}

static void take_state(struct session_record *record, nanoseconds now) {
  const struct session *source = record->source;
  struct tracked_session *tracked = &record->tracked;

  tracked->session.status = source->status;
  tracked->session.queues = source->queues;
  memcpy(tracked->session.state, source->state, sizeof source->state);
  if (source->status != SESSION_IDLE)
    record->seen_down_at = source->status == SESSION_DOWN ? now : 0;
  tracked->is_down = source->status == SESSION_DOWN;
  tracked->may_be_between_tries =
      source->status == SESSION_IDLE && !source->is_symmetric &&
      record->seen_down_at && now - record->seen_down_at < LONGEST_PAUSE;
}

static void take(struct tracker *tracker, struct session_record *record,
                 size_t index) {
  const struct reading *reading = tracker->reading;
  const struct session *source = reading->storage.sessions.items[index];
  struct tracked_session *tracked = &record->tracked;

  index_put(&tracker->sessions_by_source, (uintptr_t)source, record);
  note_presence(tracker, &record->absence, true);
  record->presence = PRESENCE_LISTED;
  record->removal = REMOVAL_UNKNOWN;
  record->is_restored = false;
  record->source = source;
  if (tracked->is_down)
    record->down_until = reading->time;
  if (source->local.family != FAMILY_NONE)
    tracked->session.local = source->local;
  tracked->session.type_of_service = source->type_of_service;
  tracked->session.is_symmetric = source->is_symmetric;
  tracked->route = reading->routes ? &reading->routes[index] : NULL;
  tracked->is_lost = false;
  tracked->lost_at = 0;
  tracked->is_known = source->status != SESSION_UNREADABLE;
  if (tracked->is_known)
    take_state(record, reading->time);
}

/* Several absent sessions can have one target and the same addresses. It is
 * safer to take a new one for one that was ended than for one that was lost. */
static int likeness(const struct session_record *record,
                    const struct session *source) {
  const struct session *own = &record->tracked.session;
  bool has_its_port =
      own->port == source->port && strcmp(own->device, source->device) == 0;

  return 2 * has_its_port + (record->presence != PRESENCE_LOST);
}

static struct session_record *find_absent(const struct tracker *tracker,
                                          const struct session *source) {
  uint64_t key = route_key_of(source);
  struct session_record *found = NULL;

  FOR_EACH_RECORD (struct session_record, record, &tracker->sessions)
    if (!record->source && record->route_key == key &&
        (!found || likeness(record, source) > likeness(found, source)))
      found = record;
  return found;
}

static struct session_record *add(struct tracker *tracker,
                                  const struct session *source) {
  uint64_t identity = hash_text(route_key_of(source), source->name);

  while (table_find(&tracker->sessions, identity))
    identity++;
  struct session_record *record = table_get(&tracker->sessions, identity);
  if (record)
    record->came_at = tracker->reading->time;
  return record;
}

/* One that is back has a new name, and may have come by another port. */
static void take_new(struct tracker *tracker, size_t index,
                     bool is_any_absent) {
  const struct session *source =
      tracker->reading->storage.sessions.items[index];
  struct session_record *record =
      is_any_absent ? find_absent(tracker, source) : NULL;

  if (!record && !(record = add(tracker, source)))
    return;
  record->tracked.session = *source;
  record->tracked.cause = CAUSE_NONE;
  record->outage = (struct outage){0};
  record->device_identity = 0;
  record->was_joined = false;
  record->route_key = route_key_of(source);
  record->name_key = hash_text(record->route_key, source->name);
  record->bound_to = source->local.address;
  record->given_family = source->remote.family;
  snprintf(record->module, sizeof record->module, "%s", source->module);
  snprintf(record->name, sizeof record->name, "%s", source->name);
  snprintf(record->target, sizeof record->target, "%s", source->target);
  take(tracker, record, index);
}

static void take_listing(struct tracker *tracker) {
  const struct session *const *listed =
      tracker->reading->storage.sessions.items;
  size_t count = tracker->reading->storage.sessions.count;
  ARRAY(size_t) new_ones = {0};

  FOR_EACH_RECORD (struct session_record, record, &tracker->sessions) {
    record->source = NULL;
    record->tracked.route = NULL;
    if (record->presence == PRESENCE_LISTED)
      index_put(&tracker->sessions_by_name, record->name_key, record);
  }
  map_sweep(&tracker->sessions_by_name);
  for (size_t i = 0; i < count; i++) {
    struct session_record *record =
        index_find(&tracker->sessions_by_name,
                   hash_text(route_key_of(listed[i]), listed[i]->name));
    if (record && !record->source)
      take(tracker, record, i);
    else
      array_push(&new_ones, i);
  }
  bool is_any_absent =
      count - new_ones.count < map_count(&tracker->sessions.records);
  FOR_EACH (index, &new_ones)
    take_new(tracker, *index, is_any_absent);
  map_sweep(&tracker->sessions_by_source);
  free(new_ones.items);
}

static bool went_with_its_device(const struct tracker *tracker,
                                 const struct session_record *record) {
  const struct link_record *device =
      link_find(tracker, record->device_identity, PORT_ANY);
  return device &&
         (device->link.is_gone || device->resets != record->device_resets);
}

static bool has_a_neighbour_down(const struct tracker *tracker,
                                 const struct session_record *record) {
  FOR_EACH_RECORD (struct session_record, other, &tracker->sessions)
    if (other->source && other->tracked.is_down &&
        (!other->device_identity ||
         other->device_identity == record->device_identity))
      return true;
  return false;
}

/* The log is read after the sessions, so it can tell of one that is listed. */
static void take_removals(struct tracker *tracker) {
  FOR_EACH (removal, &tracker->reading->storage.removals)
    FOR_EACH_RECORD (struct session_record, record, &tracker->sessions)
      if (record->presence == PRESENCE_LISTED &&
          strcmp(record->name, removal->session) == 0 &&
          strcmp(record->target, removal->target) == 0)
        record->removal = removal->reason;
}

/* To disconnect a dead path of a volume that is in use is a step of its repair,
 * and does not retire it. */
static bool was_disconnected(const struct session_record *record) {
  return record->removal == REMOVAL_ASKED_FOR &&
         !(record->tracked.unusable_since &&
           (record->is_wanted || record->has_an_unseen_user));
}

/* A session can go in the middle of a read, after its device and its port's
 * messages were read. So one that went from up is judged by the next read too.
 */
static enum presence judge_absence(const struct tracker *tracker,
                                   struct session_record *record) {
  const struct tracked_session *tracked = &record->tracked;
  const struct link_record *port =
      link_find(tracker, record->device_identity, tracked->session.port);
  bool is_first = record->presence != PRESENCE_LEAVING;

  if (!tracked->session.is_removed_by_kernel || tracked->session.is_discovery)
    return PRESENCE_ENDED;
  if (record->removal == REMOVAL_GIVEN_UP || is_denied(tracker, record) ||
      (!was_disconnected(record) &&
       (tracked->is_down || (is_first && port && port->link.is_down))) ||
      (went_with_its_device(tracker, record) &&
       (is_first || !record->has_left_its_device)))
    return PRESENCE_LOST;
  if (record->is_restored || !port)
    return PRESENCE_ENDED;

  if (is_first) {
    record->last_messages = (struct exchange){0};
    record->has_left_its_device = !tracked->is_down && !port->link.is_down &&
                                  port->link.device &&
                                  port->link.device->closed.count;
    record->had_other_retries = port->had_retries;
  }
  exchange_add(&record->last_messages, port->link.port);
  if (is_first)
    return PRESENCE_LEAVING;
  if (was_disconnected(record) ||
      !exchange_shows_a_loss(&record->last_messages, tracked->ids,
                             record->had_other_retries ||
                                 has_a_neighbour_down(tracker, record)))
    return PRESENCE_ENDED;
  return tracker->reading->time - record->absence.since < TIME_TO_HANG_UP
             ? PRESENCE_LEAVING
             : PRESENCE_LOST;
}

static void follow_absence(struct tracker *tracker,
                           struct session_record *record) {
  struct tracked_session *tracked = &record->tracked;

  if (record->presence < PRESENCE_LOST) {
    if (memory_ran_out() ||
        (record->is_restored &&
         (!sees_all_storage(tracker) || tracker->reading->list_failed)))
      return;
    note_presence(tracker, &record->absence, false);
    record->presence = judge_absence(tracker, record);
    if (record->presence == PRESENCE_ENDED)
      note_departure(tracker, tracked->identity, "session", record->name,
                     ENDING_REMOVED);
  }
  if (record->presence == PRESENCE_LEAVING)
    array_push(&tracker->snapshot.departures,
               ((struct departure){tracked->identity, .is_undecided = true}));
  if (record->presence != PRESENCE_LOST)
    return;
  tracked->is_lost = tracked->is_down = tracked->is_known = true;
  tracked->session.status = SESSION_DOWN;
  tracked->lost_at = record->absence.since;
  tracked->ids = 0;
  strcpy(tracked->session.state, "lost");
}

void sessions_update(struct tracker *tracker) {
  take_listing(tracker);
  take_removals(tracker);
  FOR_EACH_RECORD (struct session_record, record, &tracker->sessions) {
    const struct session *source = record->source;
    struct session *session = &record->tracked.session;

    session->module = source ? source->module : record->module;
    session->name = source ? source->name : record->name;
    session->target = source ? source->target : record->target;
    if (!source)
      follow_absence(tracker, record);
  }
}
