/* Asks the sources in order, and puts the snapshot together. */
#include "rdma_cm/track.h"

#include "domains.h"
#include "ids.h"
#include "ports.h"
#include "roles.h"
#include "sessions.h"
#include "status.h"

#include <inttypes.h>

struct tracker {
  const struct settings *settings;

  struct nldev *nldev;
  struct device_finder *finder;
  struct owners *owners;
  struct sessions *session_source;
  struct events *events; /* with ReportEvents */

  struct devices devices;
  struct session_tracker sessions;

  struct snapshot snapshot;
  struct error failure;
  struct error faults[SOURCE_COUNT];

  /* Working space. */
  struct qp_reading qps;
  owner_list found_owners;
  listener_list listeners;
  struct domain_scratch domains;
};

struct tracker *tracker_new(const struct settings *settings,
                            const atomic_bool *cancelled) {
  struct tracker *tracker = calloc(1, sizeof *tracker);
  if (!tracker)
    return NULL;

  tracker->settings = settings;
  tracker->nldev = nldev_new();
  tracker->finder =
      device_finder_new(tracker->nldev, settings->all_namespaces, cancelled);
  tracker->owners = owners_new(cancelled);
  tracker->session_source = sessions_new();
  tracker->events = settings->report_events ? events_new(cancelled) : NULL;
  if (tracker->events)
    events_choose_devices(tracker->events, &settings->devices);
  if (tracker->nldev && tracker->finder && tracker->owners &&
      tracker->session_source && (tracker->events || !settings->report_events))
    return tracker;
  tracker_free(tracker);
  return NULL;
}

void tracker_free(struct tracker *tracker) {
  if (!tracker)
    return;
  free(tracker->qps.of_id.items);
  free(tracker->qps.bare.items);
  free(tracker->found_owners.items);
  free(tracker->listeners.items);
  free(tracker->domains.read.items);
  free(tracker->domains.tracked.items);
  session_tracker_clear(&tracker->sessions);
  devices_clear(&tracker->devices);
  events_free(tracker->events);
  sessions_free(tracker->session_source);
  owners_free(tracker->owners);
  device_finder_free(tracker->finder);
  nldev_free(tracker->nldev);
  free(tracker);
}

void tracker_cancel(struct tracker *tracker) { nldev_cancel(tracker->nldev); }

static enum qp_depth qp_depth(const struct settings *settings) {
  if (settings->wants.bare_qps)
    return QPS_ALL;
  return settings->report_qps ? QPS_OF_CONNECTED_IDS : QPS_NONE;
}

static int read_ids(struct tracker *tracker, struct watched *watched) {
  struct device *device = &watched->device;
  nanoseconds now = tracker->snapshot.time;
  struct id_table table;

  int status = id_reader_read(watched->reader, tracker->nldev, &device->info,
                              now, &table);
  if (status)
    return status;
  watched->numbered += table.created;

  const struct id_reading reading = {table.count, &tracker->qps, now};
  status =
      nldev_read_qps(tracker->nldev, &device->info, watched->reader,
                     table.count, qp_depth(tracker->settings), &tracker->qps);
  if (status == 0)
    status = array_reserve(&tracker->listeners, table.count);
  if (status == 0)
    status =
        ids_update(watched, &reading, tracker->owners, &tracker->found_owners);
  if (status)
    return status;

  roles_assign(watched, &tracker->listeners);
  ports_count_ids(watched);
  device->has_history = table.numbered;
  device->totals = table.totals;
  device_mark_read(watched);
  return 0;
}

/* What has failed because its device went in the middle is no fault. */
static bool is_fault(struct tracker *tracker, const struct device *device,
                     int status) {
  return status && !nldev_device_is_gone(tracker->nldev, device->info.index);
}

#define NOTE_FAULT(tracker, source, ...)                                       \
  ((tracker)->snapshot.faults[source] =                                        \
       error_with_cause(&(tracker)->faults[source], __VA_ARGS__))

static void read_the_rest(struct tracker *tracker, struct watched *watched) {
  const struct settings *settings = tracker->settings;
  struct device *device = &watched->device;
  uint32_t port = 0;

  int status = settings->wants.ports
                   ? ports_read_states(watched, tracker->nldev, &port)
                   : 0;
  if (is_fault(tracker, device, status))
    NOTE_FAULT(tracker, SOURCE_PORTS, status,
               "cannot read the state of port %s/%" PRIu32, device->title,
               port);

  status = settings->wants.messages
               ? ports_read_messages(watched, tracker->snapshot.time, &port)
               : 0;
  if (is_fault(tracker, device, status))
    NOTE_FAULT(tracker, SOURCE_MESSAGES, status,
               "cannot read the CM message counters of port %s/%" PRIu32,
               device->title, port);

  status =
      settings->report_verbs
          ? domains_update(device, tracker->nldev, settings->wants.verbs_detail,
                           tracker->owners, &tracker->domains)
          : 0;
  if (is_fault(tracker, device, status))
    NOTE_FAULT(tracker, SOURCE_VERBS, status,
               "cannot read the protection domains of %s", device->title);
}

struct visit {
  struct tracker *tracker;
  struct watched *watched;
  bool is_still_there;
};

static int read_device(void *context) {
  struct visit *visit = context;

  int status = read_ids(visit->tracker, visit->watched);
  if (status == 0)
    read_the_rest(visit->tracker, visit->watched);
  visit->is_still_there =
      status == 0 || is_fault(visit->tracker, &visit->watched->device, status);
  return status;
}

/* A device that is no longer where it was found has gone, or moved. */
static int read_wherever_it_is(struct tracker *tracker,
                               struct watched *watched) {
  enum { MAX_MOVES = 3 };
  int status = 0;

  for (int moves = 0; moves <= MAX_MOVES; moves++) {
    struct visit visit = {tracker, watched, false};
    struct device_search search;

    status = device_finder_visit(tracker->finder, &watched->place, read_device,
                                 &visit);
    if (visit.is_still_there ||
        device_finder_search(tracker->finder, tracker->snapshot.time, &search))
      return status;
    const struct found_device *place = device_in(&search, watched);
    if (!place) {
      device_mark_gone(watched, true);
      return 0;
    }
    device_move(watched, place);
  }
  return status;
}

static void note_failure(struct tracker *tracker, const struct watched *watched,
                         int status) {
  struct snapshot *snapshot = &tracker->snapshot;
  const char *title = watched->device.title;
  bool is_new = watched->reads_to_recover == 0;

  snapshot->failed_reads++;
  if (!snapshot->list_failed &&
      (!snapshot->failure || (is_new && !snapshot->failure_is_new))) {
    if (status == NLDEV_UNSETTLED)
      error_set(&tracker->failure,
                "cannot read device %s: its IDs change too fast to be counted "
                "exactly",
                title);
    else
      error_with_cause(&tracker->failure, status, "cannot read device %s",
                       title);
    snapshot->failure = tracker->failure.text;
  }
  snapshot->failure_is_new |= is_new;
}

static int list_devices(struct tracker *tracker) {
  struct snapshot *snapshot = &tracker->snapshot;
  struct device_search search;

  int status = device_finder_search(tracker->finder, snapshot->time, &search);
  if (status == 0 && search.blind_spot) {
    error_set(&tracker->faults[SOURCE_NAMESPACES], "%s", search.blind_spot);
    snapshot->faults[SOURCE_NAMESPACES] =
        tracker->faults[SOURCE_NAMESPACES].text;
  }
  if (status == 0)
    status =
        devices_merge(&tracker->devices, &search, &tracker->settings->devices);

  snapshot->complete = devices_note_listing(&tracker->devices, status);
  snapshot->list_failed = status != 0;
  if (status)
    snapshot->failure =
        error_with_cause(&tracker->failure, status, "cannot list RDMA devices");
  return status;
}

static void read_devices(struct tracker *tracker) {
  struct snapshot *snapshot = &tracker->snapshot;
  int list_error = list_devices(tracker);

  FOR_EACH (watched, &tracker->devices.watched) {
    const struct device *device = &(*watched)->device;
    if (device->reading == READING_GONE)
      continue;
    int status =
        list_error ? list_error : read_wherever_it_is(tracker, *watched);
    if (status) {
      note_failure(tracker, *watched, status);
      device_mark_failed(*watched, status);
    }
    snapshot->complete &= device->reading != READING_MISSING;
  }
  nldev_close(tracker->nldev);

  if (list_error && snapshot->failed_reads == 0)
    snapshot->failed_reads = 1;
  snapshot->devices = tracker->devices.shown.items;
  snapshot->device_count = tracker->devices.shown.count;
}

static void read_events(struct tracker *tracker) {
  struct snapshot *snapshot = &tracker->snapshot;
  struct event_reading reading;

  events_read(tracker->events, snapshot->time, &reading);
  snapshot->outcomes.items = reading.outcomes;
  snapshot->outcomes.count = reading.count;
  snapshot->lost_events = reading.lost;
  snapshot->is_tracing = reading.is_tracing;
  snapshot->faults[SOURCE_EVENTS] = reading.fault;
}

static void read_sessions(struct tracker *tracker) {
  struct snapshot *snapshot = &tracker->snapshot;
  const struct session_reading *reading =
      sessions_read(tracker->session_source);

  snapshot->faults[SOURCE_SESSIONS] = reading->fault;
  int status = sessions_update(&tracker->sessions, reading, &tracker->devices,
                               snapshot->time);
  if (status)
    NOTE_FAULT(tracker, SOURCE_SESSIONS, status, "cannot follow sessions");
  snapshot->sessions = tracker->sessions.sessions;
  snapshot->removed_sessions = tracker->sessions.removed;
}

/* Events tell of a new ID at once, and the reader only when it sees a later
 * one. Each counts for whichever tells first. */
static void count_created(struct watched *watched,
                          const struct events *events) {
  struct device *device = &watched->device;
  uint32_t traced = 0;

  if (events && events_created(events, device->info.index, &traced)) {
    watched->traced += traced;
    device->created = traced;
  }
  if (device->reading != READING_FRESH)
    return;
  uint64_t told =
      watched->traced < watched->numbered ? watched->traced : watched->numbered;
  device->created += watched->numbered - told;
  watched->traced -= told;
  watched->numbered = 0;
}

static void keep_owners(struct owners *owners, const struct device *device) {
  FOR_EACH (tracked, &device->ids)
    if (tracked == device->ids.items || tracked->process != tracked[-1].process)
      owners_keep(owners, tracked->process);
  FOR_EACH (tracked, &device->closed)
    owners_keep(owners, tracked->process);
  FOR_EACH (tracked, &device->bare_qps)
    owners_keep(owners, tracked->process);
  FOR_EACH (tracked, &device->domains)
    owners_keep(owners, tracked->process);
}

const struct snapshot *tracker_read(struct tracker *tracker, nanoseconds now,
                                    bool want_cgroups) {
  tracker->snapshot = (struct snapshot){.time = now};
  devices_begin_read(&tracker->devices);
  owners_begin_read(tracker->owners, now, want_cgroups);

  read_devices(tracker);
  if (tracker->events)
    read_events(tracker);
  if (tracker->settings->wants.sessions)
    read_sessions(tracker);

  FOR_EACH (watched, &tracker->devices.watched) {
    if ((*watched)->device.reading == READING_FRESH)
      status_update(*watched, tracker->events, now,
                    tracker->settings->stuck_after);
    count_created(*watched, tracker->events);
    keep_owners(tracker->owners, &(*watched)->device);
  }
  owners_end_read(tracker->owners);
  return &tracker->snapshot;
}
