#include "sessions.h"

#include <limits.h>
#include <stdio.h>

/* Between two tries an NFS transport looks as if it were idle. */
#define LONGEST_PAUSE (60 * SECOND)

void session_tracker_clear(struct session_tracker *tracker) {
  map_clear(&tracker->followed);
  free(tracker->by_path.items);
  free(tracker->paths.items);
  free(tracker->sessions.items);
  free(tracker->removed.items);
}

/* Its key holds the name and the target, which so outlast the source's. */
static struct followed *follow(struct session_tracker *tracker,
                               const struct session *session) {
  char key[2 * PATH_MAX];
  char remote[ENDPOINT_TEXT_SIZE];

  endpoint_format(&session->remote, remote);
  int size = snprintf(key, sizeof key, "%.4096s%c%.1024s%c%s %s", session->name,
                      '\0', session->target, '\0', session->module, remote);
  struct followed *followed =
      map_get(&tracker->followed, key, (size_t)size, sizeof *followed);
  if (!followed)
    return NULL;

  struct session *own = &followed->tracked.session;
  if (!own->name) {
    *own = *session;
    own->name = map_key(followed);
    own->target = own->name + strlen(own->name) + 1;
  }
  return followed;
}

static void update(struct followed *followed, const struct session *session,
                   nanoseconds now) {
  struct tracked_session *tracked = &followed->tracked;
  bool was_down = tracked->is_down;

  followed->is_listed = true;
  followed->bound_to = session->local;
  tracked->is_known = session->status != SESSION_UNREADABLE;
  if (!tracked->is_known)
    return;

  tracked->session.status = session->status;
  tracked->session.queues = session->queues;
  memcpy(tracked->session.state, session->state, sizeof session->state);
  if (session->status == SESSION_DOWN)
    followed->seen_down_at = now;
  tracked->is_down = session->status == SESSION_DOWN ||
                     (session->status == SESSION_IDLE && was_down &&
                      now - followed->seen_down_at < LONGEST_PAUSE);
  tracked->gave_up =
      was_down && !tracked->is_down && session->status == SESSION_IDLE;
}

static int take_reading(struct session_tracker *tracker,
                        const struct reading *reading) {
  FOR_EACH_VALUE (struct followed, followed, &tracker->followed) {
    if (!followed->is_listed)
      map_remove(&tracker->followed, followed);
    else
      followed->is_listed = followed->tracked.gave_up = false;
  }
  FOR_EACH (session, &reading->storage.sessions) {
    struct followed *followed = follow(tracker, *session);
    if (!followed)
      return -ENOMEM;
    update(followed, *session, reading->time);
  }

  size_t count = map_count(&tracker->followed);
  if (array_reserve(&tracker->by_path, count) ||
      array_reserve(&tracker->sessions, count) ||
      array_reserve(&tracker->removed, count))
    return -ENOMEM;
  FOR_EACH_VALUE (struct followed, followed, &tracker->followed) {
    followed->tracked.gave_up |=
        !followed->is_listed && followed->tracked.is_down;
    if (followed->is_listed)
      tracker->by_path.items[tracker->by_path.count++] = followed;
    else
      tracker->removed.items[tracker->removed.count++] = followed->tracked;
  }
  return 0;
}

int sessions_update(struct session_tracker *tracker,
                    const struct reading *reading) {
  tracker->by_path.count = tracker->removed.count = 0;
  int status = take_reading(tracker, reading);
  if (status)
    FOR_EACH_VALUE (struct followed, followed, &tracker->followed)
      followed->is_listed = true; /* none is known to have gone */

  int joined = paths_join(tracker, reading);
  return status ? status : joined;
}
