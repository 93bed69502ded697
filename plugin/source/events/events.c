#include "rdma_cm/events.h"

#include <errno.h>
#include <poll.h>

struct events {
  const atomic_bool *cancelled;
};

struct events *events_new(const atomic_bool *cancelled) {
  struct events *events = calloc(1, sizeof *events);
  if (events)
    events->cancelled = cancelled;
  return events;
}

void events_free(struct events *events) { free(events); }

void events_read(struct events *events, nanoseconds now,
                 struct event_reading *reading) {
  (void)events;
  (void)now;
  *reading = (struct event_reading){
      .fault = "this build has no tracer: build it with clang and libbpf"};
}

bool events_is_unanswered(const struct events *events, uint32_t device_index,
                          const struct cm_id *id) {
  (void)events;
  (void)device_index;
  (void)id;
  return false;
}

bool events_created(const struct events *events, uint32_t device_index,
                    uint32_t *created) {
  (void)events;
  (void)device_index;
  *created = 0;
  return false;
}

int events_wait(struct events *events, int timeout_ms) {
  (void)events;
  return poll(NULL, 0, timeout_ms) < 0 ? -errno : 0;
}
