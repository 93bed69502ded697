/* Puts the snapshot together. */
#include "rdma_cm/track.h"

#include "sessions.h"
#include "status.h"

struct tracker {
  const struct settings *settings;
  struct session_tracker sessions;
  struct snapshot snapshot;
};

struct tracker *tracker_new(const struct settings *settings) {
  struct tracker *tracker = calloc(1, sizeof *tracker);
  if (tracker)
    tracker->settings = settings;
  return tracker;
}

void tracker_free(struct tracker *tracker) {
  if (!tracker)
    return;
  session_tracker_clear(&tracker->sessions);
  free(tracker);
}

const struct snapshot *tracker_take(struct tracker *tracker,
                                    const struct reading *reading) {
  struct snapshot *snapshot = &tracker->snapshot;

  snapshot->reading = *reading;
  if (sessions_update(&tracker->sessions, reading))
    snapshot->reading.faults[SOURCE_SESSIONS] =
        "cannot follow sessions: out of memory";
  snapshot->sessions = tracker->sessions.sessions;
  snapshot->removed_sessions = tracker->sessions.removed;
  FOR_EACH_DEVICE (device, reading)
    if (device->reading == READING_FRESH)
      status_update(device, reading->time, tracker->settings->stuck_after);
  return snapshot;
}
