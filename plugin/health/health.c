/* Runs the checks, causes first. */
#include "checks.h"

static int (*const checks[])(struct health *) = {
    check_links,    check_sessions,  find_stalled_servers,
    check_attempts, check_stuck_ids, check_expectations,
};

struct health *health_new(const struct settings *settings) {
  struct health *health = calloc(1, sizeof *health);
  if (health)
    health->settings = settings;
  return health;
}

static void forget_this_read(struct health *health) {
  map_clear(&health->down_servers);
  map_clear(&health->stalled_servers);
  map_clear(&health->explained_ports);
  health->any_port_is_active = health->all_ports_are_explained = false;
  health->any_link_problem = NULL;
}

void health_free(struct health *health) {
  if (!health)
    return;
  forget_this_read(health);
  map_clear(&health->ledger.entries);
  map_clear(&health->lost_devices);
  map_clear(&health->streaks);
  free(health->stuck.items);
  free(health->measures.items);
  free(health->report.problems.items);
  free(health->report.notices.items);
  free(health->report.expectations.items);
  free(health);
}

static void report_own_failure(struct health *health, enum problem_kind kind,
                               const char *lead, const char *failure,
                               const char *ending) {
  struct entry *entry =
      failure ? ledger_report(&health->ledger, kind, "host", SEVERITY_WARNING)
              : NULL;
  if (!entry)
    return;
  /* Reads that fail now and then are one incident. */
  entry->may_flap = true;
  say_more(entry->problem.message, "%s%s", lead, failure);
  set_field(entry->ending, ending);
}

static int gravest_first(const void *a_pointer, const void *b_pointer) {
  const struct problem *a = *(const struct problem *const *)a_pointer;
  const struct problem *b = *(const struct problem *const *)b_pointer;

  if (a->severity != b->severity)
    return COMPARE(b->severity, a->severity);
  return a->kind != b->kind ? COMPARE(a->kind, b->kind)
                            : strverscmp(a->key, b->key);
}

static void list_problems(struct health *health) {
  struct health_report *report = &health->report;

  report->problems.count = 0;
  memset(report->open, 0, sizeof report->open);
  FOR_EACH_VALUE (struct entry, entry, &health->ledger.entries) {
    report->open[entry->problem.kind] += entry->problem.is_open;
    if (!entry->has_closed)
      (void)array_push(&report->problems, &entry->problem);
  }
  array_sort(&report->problems, gravest_first);
}

const struct health_report *health_check(struct health *health,
                                         const struct observation *seen) {
  int status = seen->verdicts ? 0 : -ENOMEM;

  health->seen = seen;
  health->snapshot = seen->snapshot;
  health->now = seen->snapshot->reading.time;
  health->report.expectations.count = 0;
  ledger_begin_read(&health->ledger);

  for (size_t i = 0; i < LENGTH(checks) && status == 0; i++)
    status = checks[i](health);
  if (status)
    FOR_EACH_VALUE (struct entry, entry, &health->ledger.entries)
      ledger_doubt(entry);
  report_own_failure(health, PROBLEM_UNREADABLE, "", seen->read_failure,
                     "RDMA devices can be read again");
  report_own_failure(health, PROBLEM_RULES_BROKEN,
                     "a rules file is broken: ", seen->rules_failure,
                     "the rules are good again");
  forget_this_read(health);

  ledger_end_read(&health->ledger, health->now,
                  health->settings->problem_after);
  notices_write(health->allowances, &health->ledger, health->now,
                &health->report);
  list_problems(health);
  return &health->report;
}
