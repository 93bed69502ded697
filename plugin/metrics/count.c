/* Counts each ID, outcome and protection domain under its subjects. */
#include "counter.h"

struct counter *counter_new(const struct settings *settings,
                            subject_namer *namer) {
  struct counter *counter = allocate(sizeof *counter);
  if (!counter)
    return NULL;

  counter->settings = settings;
  subjects_init(&counter->subjects, namer);
  counter->host = subjects_get(&counter->subjects, SUBJECT(SUBJECT_HOST, NULL));
  /* With this much room, what every read sends needs no more. */
  array_reserve(&counter->metrics,
                counter->subjects.first_series[METRIC_COUNT]);
  if (memory_ran_out()) {
    counter_free(counter);
    return NULL;
  }
  start_host(counter);
  return counter;
}

void counter_free(struct counter *counter) {
  if (!counter)
    return;
  subjects_clear(&counter->subjects);
  map_clear(&counter->owners.processes);
  map_clear(&counter->owners.cgroups);
  map_clear(&counter->owners.cgroup_names);
  map_clear(&counter->peers.by_address);
  map_clear(&counter->servers);
  free(counter->peers.members.items);
  free(counter->metrics.items);
  free(counter->services.items);
  free(counter->ports.items);
  free(counter->claims.items);
  free(counter);
}

/* A service lasts while a rule names it, so that an outage never ages out. */
static struct counts *keep_service(struct counter *counter, const char *name,
                                   bool is_pinned) {
  const struct subject *subject = SUBJECT(SUBJECT_SERVICE, name);
  struct counts *counts = is_pinned
                              ? subjects_get(&counter->subjects, subject)
                              : subjects_find(&counter->subjects, subject);

  if (counts)
    counts->read.is_kept = true;
  if (is_pinned)
    start_pinned_service(counter, counts);
  return counts;
}

static void open_services(struct counter *counter) {
  FOR_EACH (name, &counter->settings->always_report)
    keep_service(counter, *name, true);
  FOR_EACH (service, &counter->seen->rules->services)
    counter->services.items[(*service)->index] =
        keep_service(counter, (*service)->name, (*service)->is_pinned);
}

void place_in_service(struct counter *counter, const struct verdict *verdict,
                      struct placement *placement) {
  struct counts **service = &counter->services.items[verdict->service->index];

  if (!*service)
    *service = subjects_get(&counter->subjects,
                            SUBJECT(SUBJECT_SERVICE, verdict->service->name));
  (*service)->read.is_kept = true;
  *placement = (struct placement){
      {[SUBJECT_HOST] = counter->host, [SUBJECT_SERVICE] = *service}};
}

void add_under(const struct counter *counter, const struct placement *placement,
               enum metric_id id, size_t word, uint64_t amount) {
  for (size_t kind = 0; amount && kind < SUBJECT_KIND_COUNT; kind++) {
    struct counts *counts = placement->under[kind];
    if (!counts)
      continue;
    add(counter, counts, id, word, amount);
    start(counter, counts, METRIC_TOTAL, 0);
    counts->read.is_kept = true;
  }
}

static void claim_subjects(struct counter *counter) {
  const struct snapshot *snapshot = counter->seen->snapshot;

  owners_begin(counter);
  peers_begin(counter);
  for (size_t i = 0; i < snapshot->reading.device_count; i++) {
    FOR_EACH (tracked, &snapshot->reading.devices[i]->ids) {
      owners_claim(counter, tracked->id.module, tracked->process, 1);
      peers_claim(counter, &tracked->id.remote, 1);
    }
    FOR_EACH (tracked, &snapshot->reading.devices[i]->domains)
      owners_claim(counter, tracked->domain.module, tracked->process,
                   tracked->domain.objects);
  }
  FOR_EACH (outcome, &snapshot->reading.outcomes)
    peers_claim(counter, &outcome->id.remote, 1 + outcome->repeats);
  owners_settle(counter);
  peers_settle(counter);
}

/* Whether two IDs of one device add the same to the same subjects. */
static bool count_alike(const struct tracked_id *a,
                        const struct tracked_id *b) {
  return a->id.module == b->id.module && a->process == b->process &&
         a->id.port == b->id.port && a->id.state == b->id.state &&
         a->id.port_space == b->id.port_space && a->qp_state == b->qp_state &&
         a->is_up == b->is_up && a->is_stuck == b->is_stuck &&
         a->opened == b->opened && a->id.remote.family == b->id.remote.family &&
         address_equal(&a->id.remote.address, &b->id.remote.address);
}

static void count_run(struct counter *counter, const struct device *device,
                      const struct tracked_id *tracked,
                      const struct verdict *verdict, uint64_t ids) {
  const struct cm_id *id = &tracked->id;
  bool has_qp_state = counter->settings->report_qps && id->state == CM_CONNECT;
  struct placement placement;

  place_in_service(counter, verdict, &placement);
  struct counts *service = placement.under[SUBJECT_SERVICE];
  if (series_of(&counter->subjects, service, METRIC_TOTAL, 0)->value == 0)
    start_used_service(counter, service);
  add_under(counter, &placement, METRIC_OPENED, 0, tracked->opened ? ids : 0);

  placement.under[SUBJECT_PORT] = port_counts(counter, device, id->port);
  owners_place(counter, id->module, tracked->process, &placement);
  peers_place(counter, &id->remote, id->state == CM_CONNECT, &placement);
  for (size_t kind = 0; kind < SUBJECT_KIND_COUNT; kind++) {
    struct counts *counts = placement.under[kind];
    if (!counts)
      continue;
    counts->read.is_kept = true;
    add(counter, counts, METRIC_TOTAL, 0, ids);
    add(counter, counts, METRIC_STATE, id->state, ids);
    add(counter, counts, METRIC_PORT_SPACE, id->port_space, ids);
    add(counter, counts, METRIC_UP, 0, tracked->is_up ? ids : 0);
    add(counter, counts, METRIC_STUCK, 0, tracked->is_stuck ? ids : 0);
    add(counter, counts, METRIC_QP_STATE, tracked->qp_state,
        has_qp_state ? ids : 0);
  }
}

/* IDs are made in runs, and each run is counted at once. */
static void count_ids(struct counter *counter, const struct device *device,
                      const verdict_list *verdicts) {
  const struct tracked_id *ids = device->ids.items;

  for (size_t first = 0, end = 0; first < device->ids.count; first = end) {
    while (++end < device->ids.count &&
           verdicts->items[end]->service == verdicts->items[first]->service &&
           count_alike(&ids[first], &ids[end]))
      continue;
    count_run(counter, device, &ids[first], verdicts->items[first],
              end - first);
  }
}

static void count_closed(struct counter *counter,
                         const verdict_list *verdicts) {
  struct placement placement;

  FOR_EACH (verdict, verdicts) {
    place_in_service(counter, *verdict, &placement);
    add_under(counter, &placement, METRIC_CLOSED, 0, 1);
  }
}

static void count_domains(struct counter *counter, const struct device *device,
                          const verdict_list *verdicts) {
  struct placement placement;

  for (size_t i = 0; i < device->domains.count; i++) {
    const struct tracked_domain *tracked = &device->domains.items[i];
    if (!tracked->domain.objects)
      continue;
    place_in_service(counter, verdicts->items[i], &placement);
    owners_place(counter, tracked->domain.module, tracked->process, &placement);
    add_under(counter, &placement, METRIC_VERBS, 0, tracked->domain.objects);
  }
}

static void count_devices(struct counter *counter) {
  const struct snapshot *snapshot = counter->seen->snapshot;

  for (size_t i = 0; i < snapshot->reading.device_count; i++) {
    const struct device *device = snapshot->reading.devices[i];
    const struct device_verdicts *verdicts =
        &counter->seen->verdicts->devices.items[i];

    count_closed(counter, &verdicts->closed);
    if (device->reading == READING_GONE)
      continue;
    count_device(counter, device);
    count_ids(counter, device, &verdicts->ids);
    count_domains(counter, device, &verdicts->domains);
  }
  peers_count(counter);
}

static void count_outcome(struct counter *counter,
                          const struct outcome *outcome,
                          const struct verdict *verdict) {
  uint64_t attempts = 1 + (uint64_t)outcome->repeats;
  bool has_failed = outcome->kind == OUTCOME_FAILED;
  struct placement placement;

  place_in_service(counter, verdict, &placement);
  start_used_service(counter, placement.under[SUBJECT_SERVICE]);
  if (!has_failed && outcome->has_duration)
    add_under(counter, &placement, METRIC_CONNECT_TIME, 0, outcome->duration);

  peers_place(counter, &outcome->id.remote, false, &placement);
  add_under(counter, &placement,
            has_failed ? METRIC_FAILED : METRIC_ESTABLISHED, 0, attempts);
  if (has_failed)
    add_under(counter, &placement, METRIC_FAILED_BY_REASON, outcome->reason,
              attempts);
}

static void count_outcomes(struct counter *counter) {
  const struct snapshot *snapshot = counter->seen->snapshot;

  for (size_t i = 0; i < snapshot->reading.outcomes.count; i++)
    count_outcome(counter, &snapshot->reading.outcomes.items[i],
                  counter->seen->verdicts->outcomes.items[i]);
}

static void count_expectations(struct counter *counter,
                               const struct health_report *health) {
  FOR_EACH (status, &health->expectations) {
    struct counts *counts =
        subjects_get(&counter->subjects, SUBJECT(SUBJECT_EXPECT, status->name));
    series_of(&counter->subjects, counts, METRIC_UNMET, 0)->value |=
        status->is_unmet;
    start(counter, counts, METRIC_UNMET, 0);
    counts->read.is_kept = true;
    counts->read.withheld[METRIC_UNMET] |= !status->is_known;
  }
}

/* What a failed source would have given is not sent. */
static void withhold(struct counter *counter,
                     const struct health_report *health) {
  const struct snapshot *snapshot = counter->seen->snapshot;
  bool *withheld = counter->withheld;

  withheld[METRIC_VERBS] = snapshot->reading.faults[SOURCE_VERBS] != NULL;
  withheld[METRIC_ESTABLISHED] = withheld[METRIC_FAILED] =
      withheld[METRIC_FAILED_BY_REASON] = withheld[METRIC_CONNECT_TIME] =
          snapshot->reading.faults[SOURCE_EVENTS] != NULL;
  counter->host->read.withheld[METRIC_PROBLEMS] =
      counter->host->read.withheld[METRIC_PROBLEMS_BY_KIND] =
          !health->is_count_known;
}

static void count_what_every_read_sends(const struct counter *counter,
                                        const struct health_report *health) {
  const struct snapshot *snapshot = counter->seen->snapshot;
  struct counts *host = counter->host;

  for (size_t kind = 0; kind < PROBLEM_KIND_COUNT; kind++) {
    add(counter, host, METRIC_PROBLEMS, 0, health->open[kind]);
    add(counter, host, METRIC_PROBLEMS_BY_KIND, kind, health->open[kind]);
  }
  for (size_t i = 0; i < snapshot->reading.device_count; i++)
    add(counter, host, METRIC_DEVICES, 0,
        snapshot->reading.devices[i]->reading == READING_FRESH);
  add(counter, host, METRIC_READ_ERRORS, 0,
      snapshot->reading.failed_reads ? snapshot->reading.failed_reads
                                     : !counter->has_counted);
  add(counter, host, METRIC_RULES_ERRORS, 0,
      counter->seen->rules_failure != NULL);
  add(counter, host, METRIC_EVENT_ERRORS, 0,
      snapshot->reading.lost_events +
          (snapshot->reading.faults[SOURCE_EVENTS] != NULL));
}

void counter_count(struct counter *counter, const struct observation *seen,
                   const struct health_report *health) {
  counter->seen = seen;
  subjects_begin_read(&counter->subjects);
  counter->host->read.is_kept = true;
  withhold(counter, health);

  /* A read that is short of memory is not sent, but its counters still add. */
  if (seen->verdicts &&
      array_reserve(&counter->services, seen->rules->services.count) == 0) {
    open_services(counter);
    claim_subjects(counter);
    count_devices(counter);
    count_storage(counter);
    count_outcomes(counter);
    count_expectations(counter, health);
    array_reserve(&counter->metrics, series_to_send(counter));
  }
  counter->has_counted = seen->verdicts && !memory_ran_out();
  count_what_every_read_sends(counter, health);
}
