#include "rows.h"

#include "messages.h"

#include <stdio.h>

struct selector {
  struct selected *out;
  const struct observation *seen;
  const struct arguments *arguments;
};

struct path_names {
  char *names;   /* joined by commas */
  char *targets; /* likewise */
  char *both;    /* each with its NUL, for the filter */
  size_t both_size;
};

static FILE *open_text(char **text, size_t *size) {
  return allocated(open_memstream(text, size));
}

static void close_text(FILE *stream) {
  if (ferror(stream) || fclose(stream))
    die(EXIT_FAILURE, "out of memory");
}

static bool is_first_with_target(const struct tracked_session *sessions,
                                 size_t index) {
  const char *target = sessions[index].session.target;
  for (size_t i = 0; target && i < index; i++)
    if (sessions[i].session.target &&
        strcmp(sessions[i].session.target, target) == 0)
      return false;
  return target && *target;
}

static void write_names(struct path_names *out,
                        const struct tracked_session *sessions, size_t count) {
  size_t sizes[2];
  FILE *names = open_text(&out->names, &sizes[0]);
  FILE *targets = open_text(&out->targets, &sizes[1]);
  FILE *both = open_text(&out->both, &out->both_size);

  for (size_t i = 0; i < count; i++) {
    const struct session *session = &sessions[i].session;
    fprintf(names, "%s%s", i ? "," : "", session->name);
    fprintf(both, "%s%c", session->name, '\0');
    if (!is_first_with_target(sessions, i))
      continue;
    fprintf(targets, "%s%s", ftell(targets) ? "," : "", session->target);
    fprintf(both, "%s%c", session->target, '\0');
  }
  close_text(names);
  close_text(targets);
  close_text(both);
}

/* Thousands of IDs may share hundreds of sessions, so names are joined once. */
static void name_sessions(struct selected *selected, struct row *row,
                          const struct tracked_session *sessions,
                          size_t count) {
  struct path_names *names = allocated(map_get(
      &selected->names_by_path, &sessions, sizeof sessions, sizeof *names));

  if (!names->names)
    write_names(names, sessions, count);
  row->session_names = names->names;
  row->targets = names->targets[0] ? names->targets : NULL;
  row->facts.sessions = names->both;
  row->facts.sessions_size = (uint32_t)names->both_size;
}

/* A device goes by its name, and by the title that LINK shows. */
static bool is_wanted(const struct filter *filter, const struct row *row) {
  if (filter_matches(filter, &row->facts))
    return true;
  if (!row->device || !row->device->netns)
    return false;
  struct candidate by_title = row->facts;
  by_title.device = row->device->title;
  return filter_matches(filter, &by_title);
}

static void offer(const struct selector *selector, struct row *row) {
  row->facts.service = row->verdict->service->name;
  row->now = selector->seen->snapshot->reading.time;
  row->totals.rows = 1 + (uint64_t)(row->outcome ? row->outcome->repeats : 0);
  if (is_wanted(&selector->arguments->filter, row))
    PUSH(&selector->out->rows, *row);
}

static void offer_ids(const struct selector *selector,
                      const struct device *device,
                      const struct device_verdicts *verdicts) {
  for (size_t i = 0; i < device->ids.count; i++) {
    const struct tracked_id *id = &device->ids.items[i];
    struct row row = {candidate_of_id(device, id), verdicts->ids.items[i],
                      device, .id = id};
    if (id->group)
      name_sessions(selector->out, &row, id->group->sessions,
                    id->group->session_count);
    offer(selector, &row);
  }
  for (size_t i = 0; i < device->bare_qps.count; i++) {
    const struct tracked_qp *qp = &device->bare_qps.items[i];
    offer(selector,
          &(struct row){candidate_of_qp(device, qp),
                        verdicts->bare_qps.items[i], device, .qp = qp});
  }
}

static void offer_domains(const struct selector *selector,
                          const struct device *device,
                          const struct device_verdicts *verdicts) {
  for (size_t i = 0; i < device->domains.count; i++) {
    const struct tracked_domain *tracked = &device->domains.items[i];
    const struct protection_domain *domain = &tracked->domain;
    offer(selector, &(struct row){candidate_of_domain(device, tracked),
                                  verdicts->domains.items[i], device,
                                  .totals = {.pds = 1,
                                             .qps = domain->qps,
                                             .mrs = domain->mrs,
                                             .mr_bytes = domain->mr_bytes}});
  }
}

static void offer_from_devices(
    const struct selector *selector,
    void (*offer_from)(const struct selector *, const struct device *,
                       const struct device_verdicts *)) {
  const struct observation *seen = selector->seen;
  for (size_t i = 0; i < seen->snapshot->reading.device_count; i++)
    if (seen->snapshot->reading.devices[i]->reading == READING_FRESH)
      offer_from(selector, seen->snapshot->reading.devices[i],
                 &seen->verdicts->devices.items[i]);
}

static void select_sessions(const struct selector *selector) {
  const struct observation *seen = selector->seen;
  struct order order = {0};

  for (size_t i = 0; i < seen->snapshot->sessions.count; i++) {
    const struct tracked_session *session = &seen->snapshot->sessions.items[i];
    struct row row = {candidate_of_session(&session->session),
                      seen->verdicts->sessions.items[i], .session = session,
                      .totals.ids = session->ids};
    name_sessions(selector->out, &row, session, 1);
    offer(selector, &row);
  }
  order_add(&order, column_named("service"), false);
  order_add(&order, column_named("name"), false);
  sort_rows(&selector->out->rows, order);
}

/* NULL if devices in several namespaces have that name. */
static const struct device *device_named(const struct reading *reading,
                                         const char *name) {
  const struct device *found = NULL;
  size_t namesakes = 0;

  FOR_EACH_DEVICE (device, reading)
    if (device->reading == READING_FRESH &&
        strcmp(device->info.name, name) == 0) {
      found = device;
      namesakes++;
    }
  return namesakes == 1 ? found : NULL;
}

static void select_outcomes(const struct selector *selector) {
  const struct reading *reading = &selector->seen->snapshot->reading;

  for (size_t i = 0; i < reading->outcomes.count; i++) {
    const struct outcome *outcome = &reading->outcomes.items[i];
    struct row row = {candidate_of_outcome(outcome),
                      selector->seen->verdicts->outcomes.items[i],
                      device_named(reading, outcome->device),
                      .outcome = outcome};

    row.facts.netns = row.device ? row.device->netns : NULL;
    offer(selector, &row);
  }
}

/* One row for each owner and service, the largest first. */
static void select_owners(const struct selector *selector) {
  row_list *rows = &selector->out->rows;
  struct order by_owner = {0};
  struct order by_size = {0};

  offer_from_devices(selector, offer_domains);
  order_add(&by_owner, column_named("owner"), false);
  order_add(&by_owner, column_named("service"), false);
  group_rows(rows, by_owner);
  FOR_EACH (row, rows)
    row->totals.rows = 1;
  order_add(&by_size, column_named("qps"), true);
  order_add(&by_size, column_named("mrs"), true);
  sort_rows(rows, by_size);
}

static void add_empty_service(const struct selector *selector,
                              const char *name) {
  struct row row = {.facts = candidate_of_service(name)};

  if (filter_matches(&selector->arguments->filter, &row.facts))
    PUSH(&selector->out->rows, row);
}

/* Gives whether it is new. */
static bool note_service(struct map *services, const char *name) {
  size_t count = map_count(services);
  allocated(map_get(services, name, strlen(name) + 1, 0));
  return map_count(services) > count;
}

/* In an outage, the row that matters is that of a service that should have IDs
 * and has none. */
static void add_empty_services(const struct selector *selector) {
  const struct observation *seen = selector->seen;
  struct map services = {0}; /* those that need no such row */
  ARRAY(const char *) meant = {0};

  FOR_EACH (service, &seen->rules->services)
    if ((*service)->is_pinned)
      PUSH(&meant, (*service)->name);
  FOR_EACH (verdict, &seen->verdicts->sessions)
    PUSH(&meant, (*verdict)->service->name);
  FOR_EACH (name, &selector->arguments->settings.always_report)
    PUSH(&meant, *name);

  FOR_EACH (device, &seen->verdicts->devices)
    FOR_EACH (verdict, &device->ids)
      note_service(&services, (*verdict)->service->name);
  FOR_EACH (row, &selector->out->rows)
    note_service(&services, row->facts.service);
  FOR_EACH (name, &meant)
    if (note_service(&services, *name))
      add_empty_service(selector, *name);
  map_clear(&services);
  free(meant.items);
}

void select_rows(struct selected *selected, const struct observation *seen,
                 const struct arguments *arguments) {
  const struct selector selector = {selected, seen, arguments};
  bool is_grouped = arguments->grouping.count > 0;

  if (!seen->verdicts)
    die(EXIT_FAILURE, "out of memory");
  if (arguments->view == VIEW_SESSIONS)
    select_sessions(&selector);
  else if (arguments->view == VIEW_EVENTS)
    select_outcomes(&selector);
  else if (arguments->view == VIEW_VERBS)
    select_owners(&selector);
  else
    offer_from_devices(&selector, offer_ids);

  if (is_grouped)
    group_rows(&selected->rows, arguments->grouping);
  else if (arguments->view == VIEW_IDS)
    array_sort(&selected->rows, compare_ids);
  /* After a failed read, no row is not the same as no ID. */
  if (is_grouped && arguments->view == VIEW_IDS && !seen->read_failure &&
      arguments_show(arguments, column_named("service")))
    add_empty_services(&selector);
  sort_rows(&selected->rows, arguments->order);
}

void selected_clear(struct selected *selected) {
  FOR_EACH_VALUE (struct path_names, names, &selected->names_by_path) {
    free(names->names);
    free(names->targets);
    free(names->both);
  }
  map_clear(&selected->names_by_path);
  free(selected->rows.items);
}
