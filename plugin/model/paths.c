/* Joins volumes to their sessions. sysfs forgets a path with its session, so
 * each is remembered until it is seen to have gone on purpose. */
#include "tracker.h"

/* A controller that is live again then looks for its namespaces. */
#define SCAN_TIME (10 * SECOND)

struct path_record *path_get(struct tracker *tracker,
                             const struct volume_record *volume,
                             const struct session_record *session) {
  struct path_record *path = table_get(
      &tracker->paths, path_identity(&volume->tracked, &session->tracked));

  if (path) {
    path->volume = volume->tracked.identity;
    path->session = session->tracked.identity;
  }
  return path;
}

static struct session_record *session_of(const struct tracker *tracker,
                                         const struct volume_path *path) {
  return index_find(&tracker->sessions_by_source, (uintptr_t)path->session);
}

static void note_listed_paths(struct tracker *tracker,
                              const struct volume_record *volume) {
  for (size_t i = 0; volume->source && i < volume->source->path_count; i++) {
    const struct session_record *session =
        session_of(tracker, &volume->source->paths[i]);
    struct path_record *path =
        session ? path_get(tracker, volume, session) : NULL;

    if (path)
      path->is_listed = true;
  }
}

void paths_update(struct tracker *tracker) {
  FOR_EACH_RECORD (struct session_record, session, &tracker->sessions) {
    session->volumes = session->volumes_let_go = 0;
    session->is_wanted = session->is_configured;
    session->has_an_unseen_user = false;
  }
  FOR_EACH_RECORD (struct volume_record, volume, &tracker->volumes)
    note_listed_paths(tracker, volume);
  FOR_EACH_RECORD (struct path_record, path, &tracker->paths) {
    const struct volume_record *volume =
        table_find(&tracker->volumes, path->volume);
    struct session_record *session =
        table_find(&tracker->sessions, path->session);

    if (!volume || !session)
      continue;
    session->volumes++;
    session->volumes_let_go += volume->tracked.is_let_go;
    session->is_wanted |= volume->tracked.is_in_use;
    session->has_an_unseen_user |= volume->has_an_unseen_user;
  }
  /* It stays let go when the target then deletes its last volume. */
  FOR_EACH_RECORD (struct session_record, session, &tracker->sessions)
    if (session->volumes)
      session->tracked.is_let_go = session->volumes_let_go == session->volumes;
}

static void add_path(struct tracked_volume *volume,
                     struct session_record *session, struct tracked_path path) {
  if (session) {
    struct tracked_session *tracked = &session->tracked;

    path.session = tracked;
    if (!session_is_usable(tracked))
      path.status = PATH_DOWN;
    if (!tracked->is_known)
      path.status = PATH_UNREADABLE;
    volume->has_a_way |=
        tracked->is_known && path.status == PATH_UNREADABLE && session->source;
    if (!volume->first_session)
      volume->first_session = tracked;
    if (!tracked->volumes.count ||
        tracked->volumes.items[tracked->volumes.count - 1] != volume)
      array_push(&tracked->volumes, volume);
  }
  volume->has_a_way |= path.status == PATH_USABLE;
  volume->usable_paths += path.status == PATH_USABLE;
  volume->down_paths += path.status == PATH_DOWN || path.status == PATH_FAILED;
  volume->is_known &= path.status != PATH_UNREADABLE;
  array_push(&volume->paths, path);
}

static void add_listed_paths(const struct tracker *tracker,
                             struct volume_record *record) {
  struct tracked_volume *volume = &record->tracked;

  volume->paths.count = volume->usable_paths = volume->down_paths = 0;
  volume->first_session = NULL;
  volume->has_a_way = false;
  volume->is_known = record->source || sees_all_storage(tracker);
  record->has_a_leaving_path = record->is_withdrawn = false;
  record->ending = ENDING_REMOVED;
  for (size_t i = 0; record->source && i < record->source->path_count; i++) {
    const struct volume_path *path = &record->source->paths[i];

    add_path(volume, memory_ran_out() ? NULL : session_of(tracker, path),
             (struct tracked_path){NULL, path->name, path->transport,
                                   path->state, path->status});
  }
}

/* A path that goes while its session is well was withdrawn on purpose. One that
 * does not come back after an outage is missed, until it is forgotten. */
static enum ending ending_of_absent(struct tracker *tracker,
                                    struct path_record *path,
                                    struct volume_record *volume,
                                    const struct session_record *session) {
  if (!sees_all_storage(tracker))
    return ENDING_UNSEEN;
  if (!volume->source && (volume->tracked.is_let_go ||
                          (volume->is_spare && !volume->tracked.is_in_use)))
    return ENDING_UNUSED;
  if (!session->source || session->tracked.is_down || volume->orphan)
    return ENDING_UNSEEN;
  if (!session->down_until && !path->absence.since) {
    volume->is_withdrawn = !volume->source;
    return ENDING_REMOVED;
  }
  note_presence(tracker, &path->absence, false);
  return why_forgotten(
      tracker, path->key, &path->absence,
      volume->tracked.is_in_use ? NEVER : tracker->settings->remember_for,
      (const char *[]){session->name, session->target, volume->name, NULL});
}

/* Gives whether it is to be kept. */
static bool follow_path(struct tracker *tracker, struct path_record *path) {
  struct volume_record *volume = table_find(&tracker->volumes, path->volume);
  struct session_record *session =
      table_find(&tracker->sessions, path->session);

  if (!volume)
    return false;
  if (!session || session->presence == PRESENCE_ENDED) {
    FOR_EACH (departure, &tracker->snapshot.departures)
      if (departure->identity == path->session)
        volume->ending = departure->ending;
    return false;
  }
  enum ending ending = ending_of_absent(tracker, path, volume, session);
  if (ending) {
    volume->ending = ending;
    note_departure(tracker, path->key, "path to", volume->name, ending);
  } else if (!is_shown(session)) {
    volume->has_a_leaving_path = true;
  } else {
    add_path(&volume->tracked, session,
             (struct tracked_path){
                 NULL, session->name, "rdma", "lost",
                 sees_all_storage(tracker) ? PATH_FAILED : PATH_UNREADABLE});
  }
  return !ending;
}

/* One that is in use stays with no path at all, but not with only TCP ones. */
static bool is_meant(const struct volume_record *record) {
  const struct tracked_volume *volume = &record->tracked;

  if (record->is_withdrawn)
    return false;
  return volume->first_session || record->has_a_leaving_path ||
         record->orphan || (volume->is_in_use && !volume->paths.count);
}

static void drop(struct tracker *tracker, struct volume_record *record) {
  FOR_EACH (path, &record->tracked.paths) {
    struct session_record *session =
        path->session ? table_find(&tracker->sessions, path->session->identity)
                      : NULL;
    size_t kept = 0;

    if (!session)
      continue;
    FOR_EACH (volume, &session->tracked.volumes)
      if (*volume != &record->tracked)
        session->tracked.volumes.items[kept++] = *volume;
    session->tracked.volumes.count = kept;
  }
  note_departure(tracker, record->tracked.identity, NULL, record->name,
                 record->tracked.is_let_go ? ENDING_UNUSED : record->ending);
  table_remove(&tracker->volumes, record);
}

void paths_join(struct tracker *tracker) {
  FOR_EACH (session, &tracker->shown)
    (*session)->tracked.volumes.count = 0;
  FOR_EACH_RECORD (struct volume_record, volume, &tracker->volumes)
    add_listed_paths(tracker, volume);
  FOR_EACH_RECORD (struct path_record, path, &tracker->paths) {
    bool is_listed = path->is_listed;

    path->is_listed = false;
    if (is_listed)
      note_presence(tracker, &path->absence, true);
    else if (!follow_path(tracker, path))
      table_remove(&tracker->paths, path);
  }
  FOR_EACH_RECORD (struct volume_record, volume, &tracker->volumes)
    if (!is_meant(volume) && !memory_ran_out())
      drop(tracker, volume);
  FOR_EACH (session, &tracker->shown)
    if (tracker->reading->time - (*session)->down_until >= SCAN_TIME &&
        sees_all_storage(tracker))
      (*session)->down_until = 0;
}
