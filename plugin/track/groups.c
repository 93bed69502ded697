/* Joins sessions to their IDs, by module and addresses. */
#include "sessions.h"

struct path_key {
  const char *module;
  struct address remote;
  uint16_t remote_port;
  struct address local; /* zero unless the session is bound to one */
};

struct path_entry {
  struct session_group path;
  struct path_key key;
  size_t ids;
  /* One of those. */
  const struct device *device;
  const struct tracked_id *example;
};

static struct path_key key_of(const struct followed *followed) {
  const struct session *session = &followed->tracked.session;
  return (struct path_key){session->module, session->remote.address,
                           session->remote.port, followed->bound_to.address};
}

static int compare_keys(const struct path_key *a, const struct path_key *b) {
  int order = memcmp(&a->remote, &b->remote, sizeof a->remote);
  if (order == 0)
    order = COMPARE(a->remote_port, b->remote_port);
  if (order == 0)
    order = memcmp(&a->local, &b->local, sizeof a->local);
  return order ? order : strcmp(a->module, b->module);
}

static int by_path_and_name(const void *a_pointer, const void *b_pointer) {
  const struct followed *a = *(struct followed *const *)a_pointer;
  const struct followed *b = *(struct followed *const *)b_pointer;
  const struct path_key a_key = key_of(a);
  const struct path_key b_key = key_of(b);
  int order = compare_keys(&a_key, &b_key);

  return order ? order
               : strverscmp(a->tracked.session.name, b->tracked.session.name);
}

static int by_key(const void *key, const void *entry) {
  return compare_keys(key, &((const struct path_entry *)entry)->key);
}

static int group_into_paths(struct session_tracker *tracker) {
  struct path_entry *entry = NULL;

  tracker->paths.count = tracker->sessions.count = 0;
  if (array_reserve(&tracker->paths, tracker->by_path.count))
    return -ENOMEM;
  array_sort(&tracker->by_path, by_path_and_name);
  for (size_t i = 0; i < tracker->by_path.count; i++) {
    const struct followed *followed = tracker->by_path.items[i];
    const struct path_key key = key_of(followed);

    if (!entry || compare_keys(&key, &entry->key) != 0) {
      entry = &tracker->paths.items[tracker->paths.count++];
      *entry = (struct path_entry){{&tracker->sessions.items[i], 0, true},
                                   .key = key};
    }
    entry->path.session_count++;
    entry->path.is_down &= followed->tracked.is_down;
  }
  return 0;
}

static bool may_carry_a_session(const struct tracked_id *tracked) {
  return tracked->id.module && tracked->role == ROLE_CLIENT &&
         tracked->id.remote.family != FAMILY_NONE;
}

static struct path_entry *find_path(const struct session_tracker *tracker,
                                    const struct cm_id *id) {
  struct path_key key = {id->module, id->remote.address, id->remote.port,
                         id->local.address};
  struct path_entry *entry = bsearch(
      &key, tracker->paths.items, tracker->paths.count, sizeof *entry, by_key);
  if (entry)
    return entry;
  key.local = (struct address){0};
  return bsearch(&key, tracker->paths.items, tracker->paths.count,
                 sizeof *entry, by_key);
}

static void set_paths(const struct session_tracker *tracker,
                      const struct device *device) {
  FOR_EACH (tracked, &device->ids) {
    struct path_entry *entry =
        tracker->paths.count && may_carry_a_session(tracked)
            ? find_path(tracker, &tracked->id)
            : NULL;
    tracked->group = entry ? &entry->path : NULL;
    if (entry) {
      entry->ids++;
      entry->device = device;
      entry->example = tracked;
    }
  }
  FOR_EACH (tracked, &device->closed)
    tracked->group = NULL;
}

static int join(struct session_tracker *tracker,
                const struct reading *reading) {
  int status = group_into_paths(tracker);
  FOR_EACH_DEVICE (device, reading)
    set_paths(tracker, device);
  return status;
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
static void learn_from_ids(struct followed *followed,
                           const struct path_entry *entry) {
  struct tracked_session *tracked = &followed->tracked;
  struct session *session = &tracked->session;

  tracked->ids = entry->ids;
  if (entry->path.session_count > 1 && tracked->is_down && !entry->path.is_down)
    tracked->ids = 0;
  else if (entry->path.session_count > 1 && session->queues &&
           session->queues < entry->ids)
    tracked->ids = session->queues;
  if (!entry->ids)
    return;
  memcpy(session->device, entry->device->info.name, sizeof session->device);
  session->port = entry->example->id.port;
  session->local = entry->example->id.local;
  session->local.port = 0;
}

/* One that is down may have no ID, and must not take another's. Nor may it get
 * a new name once its outage has been told under the old. */
static bool may_learn_peer(const struct session_tracker *tracker,
                           const struct followed *followed) {
  const struct session *session = &followed->tracked.session;

  if (session->remote.family != FAMILY_NONE)
    return false;
  if (!followed->tracked.is_down)
    return true;
  if (followed->was_joined)
    return false;
  FOR_EACH (other, &tracker->by_path)
    if (*other != followed &&
        (*other)->tracked.session.module == session->module &&
        (*other)->tracked.session.remote.family == FAMILY_NONE)
      return false;
  return true;
}

int paths_join(struct session_tracker *tracker, const struct reading *reading) {
  const struct session *in_vain = NULL; /* its like would fail too */
  bool has_learnt = false;

  int status = join(tracker, reading);
  FOR_EACH (followed, &tracker->by_path) {
    struct session *session = &(*followed)->tracked.session;

    if (!may_learn_peer(tracker, *followed) ||
        (in_vain && in_vain->module == session->module &&
         in_vain->port == session->port &&
         strcmp(in_vain->device, session->device) == 0))
      continue;
    if (learn_peer(session, reading))
      has_learnt = true;
    else
      in_vain = session;
  }
  if (has_learnt)
    status = join(tracker, reading);

  FOR_EACH (entry, &tracker->paths)
    for (size_t i = 0; i < entry->path.session_count; i++) {
      struct followed *followed =
          tracker->by_path.items[tracker->sessions.count];
      learn_from_ids(followed, entry);
      followed->was_joined = true;
      tracker->sessions.items[tracker->sessions.count++] = followed->tracked;
    }
  return status;
}
