/* Joins sessions to their IDs, by module and addresses. */
#include "tracker.h"

struct group_key {
  const char *module;
  struct address remote;
  uint16_t remote_port;
  struct address local; /* zero unless the session is bound to one */
  bool is_lost;
};

struct group_entry {
  struct session_group group;
  struct group_key key;
  size_t ids;
  bool has_several_sources; /* then some may be a pod's, with no session here */
  size_t surplus;           /* over what its sessions can use */
  /* One of those. */
  const struct device *device;
  const struct tracked_id *example;
};

static struct group_key key_of(const struct session_record *record) {
  const struct session *session = &record->tracked.session;
  return (struct group_key){session->module, session->remote.address,
                            session->remote.port, record->bound_to,
                            record->tracked.is_lost};
}

static int compare_keys(const struct group_key *a, const struct group_key *b) {
  int order = memcmp(&a->remote, &b->remote, sizeof a->remote);
  if (order == 0)
    order = COMPARE(a->remote_port, b->remote_port);
  if (order == 0)
    order = memcmp(&a->local, &b->local, sizeof a->local);
  if (order == 0)
    order = COMPARE(a->is_lost, b->is_lost);
  return order ? order : strcmp(a->module, b->module);
}

static int by_group_and_name(const void *a_pointer, const void *b_pointer) {
  const struct session_record *a = *(struct session_record *const *)a_pointer;
  const struct session_record *b = *(struct session_record *const *)b_pointer;
  const struct group_key a_key = key_of(a);
  const struct group_key b_key = key_of(b);
  int order = compare_keys(&a_key, &b_key);

  return order ? order
               : strverscmp(a->tracked.session.name, b->tracked.session.name);
}

static int by_key(const void *key, const void *entry) {
  return compare_keys(key, &((const struct group_entry *)entry)->key);
}

static void make_groups(struct tracker *tracker) {
  struct group_entry *entry = NULL;

  tracker->groups.count = 0;
  tracker->has_symmetric_groups = false;
  array_sort(&tracker->shown, by_group_and_name);
  for (size_t i = 0; i < tracker->shown.count; i++) {
    struct session_record *record = tracker->shown.items[i];
    const struct session *session = &record->tracked.session;
    const struct group_key key = key_of(record);

    tracker->snapshot.sessions.items[i] = &record->tracked;
    record->tracked.place = i;
    if (!entry || compare_keys(&key, &entry->key) != 0) {
      entry = &tracker->groups.items[tracker->groups.count++];
      *entry = (struct group_entry){
          {&tracker->snapshot.sessions.items[i], 0, true}, .key = key};
    }
    entry->group.session_count++;
    entry->group.is_down &=
        record->tracked.is_down ||
        (session->is_symmetric && session->status == SESSION_IDLE);
    tracker->has_symmetric_groups |= session->is_symmetric;
  }
}

static bool may_carry_a_session(const struct tracked_id *tracked) {
  return tracked->id.module && tracked->role == ROLE_CLIENT &&
         tracked->id.remote.family != FAMILY_NONE;
}

static struct group_entry *look_up(const struct tracker *tracker,
                                   struct group_key key) {
  return bsearch(&key, tracker->groups.items, tracker->groups.count,
                 sizeof(struct group_entry), by_key);
}

static struct group_entry *find_group(const struct tracker *tracker,
                                      const struct tracked_id *tracked) {
  const struct cm_id *id = &tracked->id;
  struct group_key key = {id->module, id->remote.address, 0, id->local.address,
                          false};
  struct group_entry *entry = tracker->has_symmetric_groups && id->module
                                  ? look_up(tracker, key)
                                  : NULL;

  if (entry || !may_carry_a_session(tracked))
    return entry;
  key.remote_port = id->remote.port;
  entry = look_up(tracker, key);
  key.local = (struct address){0};
  return entry ? entry : look_up(tracker, key);
}

static void set_groups(const struct tracker *tracker,
                       const struct device *device) {
  FOR_EACH (tracked, &device->ids) {
    struct group_entry *entry =
        tracker->groups.count ? find_group(tracker, tracked) : NULL;
    tracked->group = entry ? &entry->group : NULL;
    tracked->is_left_over = false;
    if (entry) {
      entry->has_several_sources |=
          entry->ids++ && !address_equal(&entry->example->id.local.address,
                                         &tracked->id.local.address);
      entry->device = device;
      entry->example = tracked;
    }
  }
  FOR_EACH (tracked, &device->closed)
    tracked->group = NULL;
}

static void join(struct tracker *tracker) {
  make_groups(tracker);
  FOR_EACH_DEVICE (device, tracker->reading)
    set_groups(tracker, device);
}

static bool may_be_its_id(const struct session *session,
                          const struct device *device,
                          const struct tracked_id *tracked) {
  return !tracked->group && may_carry_a_session(tracked) &&
         strcmp(tracked->id.module, session->module) == 0 &&
         (!session->device[0] ||
          (tracked->id.port == session->port &&
           strcmp(device->info.name, session->device) == 0));
}

/* SRP does not tell a session's peer, nor does iSCSI if it was given a host's
 * name. It is known if all the IDs that could be the session's agree. */
static bool learn_peer(struct session *session, const struct reading *reading) {
  const struct endpoint *peer = NULL;

  FOR_EACH_DEVICE (device, reading)
    FOR_EACH (tracked, &device->ids) {
      if (!may_be_its_id(session, device, tracked))
        continue;
      if (peer && !endpoint_equal(peer, &tracked->id.remote))
        return false;
      peer = &tracked->id.remote;
    }
  if (peer)
    session->remote = *peer;
  return peer != NULL;
}

/* A session that is down has no ID to say where it was, so that is kept. */
static void learn_from_ids(struct session_record *record,
                           const struct group_entry *entry) {
  struct tracked_session *tracked = &record->tracked;
  struct session *session = &tracked->session;

  tracked->ids = entry->ids;
  if (entry->group.session_count > 1 && tracked->is_down &&
      !entry->group.is_down)
    tracked->ids = 0;
  else if (entry->group.session_count > 1 && session->queues &&
           session->queues < entry->ids)
    tracked->ids = session->queues;
  if (!tracked->ids || entry->device->reading == READING_GONE)
    return;
  record->device_identity = entry->device->identity;
  session->port = entry->example->id.port;
  session->local = entry->example->id.local;
  session->local.port = 0;
}

/* One that is down may have no ID, and must not take another's. Nor may it get
 * a new name once its outage has been told under the old. */
static bool may_learn_peer(const struct tracker *tracker,
                           const struct session_record *record) {
  const struct session *session = &record->tracked.session;

  if (session->remote.family != FAMILY_NONE || !record->source)
    return false;
  if (!record->tracked.is_down)
    return true;
  if (record->was_joined)
    return false;
  FOR_EACH (other, &tracker->shown)
    if (*other != record &&
        (*other)->tracked.session.module == session->module &&
        (*other)->tracked.session.remote.family == FAMILY_NONE)
      return false;
  return true;
}

/* Before its IDs have told, its source or its route may name its port. */
static void find_device_by_name(const struct tracker *tracker,
                                struct session_record *record) {
  struct session *session = &record->tracked.session;
  const struct route *route = record->tracked.route;

  if (!session->device[0] && route && route->device[0]) {
    memcpy(session->device, route->device, sizeof session->device);
    session->port = route->port;
  }
  if (session->device[0])
    FOR_EACH_DEVICE (device, tracker->reading)
      if (strcmp(device->title, session->device) == 0)
        record->device_identity = device->identity;
}

static void follow_device(const struct tracker *tracker,
                          struct session_record *record) {
  struct tracked_session *tracked = &record->tracked;

  if (!record->device_identity)
    find_device_by_name(tracker, record);
  const struct link_record *own =
      link_find(tracker, record->device_identity, PORT_ANY);
  if (!own || !own->link.device)
    return;
  memcpy(tracked->session.device, own->link.device->info.name,
         DEVICE_NAME_SIZE);
  /* Just after a reset, sysfs may still show a session of the old device. */
  if (record->source && !tracked->is_down &&
      (tracked->ids || own->back_at != tracker->reading->time))
    record->device_resets = own->resets;
}

static bool learn_peers(struct tracker *tracker) {
  /* One with the same module and port as this would learn nothing either. */
  const struct session *in_vain = NULL;
  bool has_learnt = false;

  FOR_EACH (record, &tracker->shown) {
    struct session *session = &(*record)->tracked.session;

    if (!may_learn_peer(tracker, *record) ||
        (in_vain && in_vain->module == session->module &&
         in_vain->port == session->port &&
         strcmp(in_vain->device, session->device) == 0))
      continue;
    if (learn_peer(session, tracker->reading))
      has_learnt = true;
    else
      in_vain = session;
  }
  return has_learnt;
}

static size_t surplus_of(const struct group_entry *entry,
                         struct session_record *const *sessions) {
  size_t queues = 0;

  for (size_t i = 0; i < entry->group.session_count; i++) {
    const struct tracked_session *tracked = &sessions[i]->tracked;
    if (!tracked->is_known || !tracked->session.queues)
      return 0;
    queues += tracked->is_down ? 0 : tracked->session.queues;
  }
  return entry->ids > queues && !entry->has_several_sources
             ? entry->ids - queues
             : 0;
}

/* After they have reconnected, iSER and NFS keep the old ID in `connect` until
 * the peer answers its hang-up, which one that has forgotten the connection
 * never does. IDs come oldest first. */
static void mark_left_overs(const struct tracker *tracker) {
  FOR_EACH_DEVICE (device, tracker->reading)
    FOR_EACH (tracked, &device->ids) {
      struct group_entry *entry =
          tracked->group ? find_group(tracker, tracked) : NULL;
      tracked->is_left_over = entry && entry->surplus;
      if (tracked->is_left_over)
        entry->surplus--;
    }
}

static void count_volume_ids(const struct tracker *tracker,
                             const struct group_entry *entry) {
  const uint32_t numbers[] = {PORT_ANY, entry->example->id.port};

  for (size_t i = 0; i < LENGTH(numbers); i++) {
    struct link_record *record =
        link_find(tracker, entry->device->identity, numbers[i]);
    if (record)
      record->volume_ids += entry->ids;
  }
}

void groups_join(struct tracker *tracker) {
  size_t place = 0;
  bool has_surplus = false;

  if (array_reserve(&tracker->groups, tracker->shown.count) ||
      array_reserve(&tracker->snapshot.sessions, tracker->shown.count))
    tracker->shown.count = 0;
  tracker->snapshot.sessions.count = tracker->shown.count;
  join(tracker);
  if (learn_peers(tracker))
    join(tracker);

  FOR_EACH (entry, &tracker->groups) {
    bool have_all_a_volume = !entry->has_several_sources;

    entry->surplus = surplus_of(entry, &tracker->shown.items[place]);
    has_surplus |= entry->surplus > 0;
    for (size_t i = 0; i < entry->group.session_count; i++) {
      struct session_record *record = tracker->shown.items[place++];
      learn_from_ids(record, entry);
      follow_device(tracker, record);
      record->was_joined = true;
      have_all_a_volume &= record->volumes > 0;
    }
    if (entry->ids && have_all_a_volume)
      count_volume_ids(tracker, entry);
  }
  if (has_surplus)
    mark_left_overs(tracker);
}
