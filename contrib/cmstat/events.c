/* --events: prints outcomes as they happen. */
#include "messages.h"
#include "print.h"

#include "rdma_cm/events.h"

#include <inttypes.h>

enum { WAIT_MS = 1000 };

static void print_outcomes(const struct event_reading *reading,
                           struct classifier *classifier,
                           const struct rule_set *rules,
                           const struct arguments *arguments) {
  const struct snapshot snapshot = {
      .outcomes = {reading->outcomes, reading->count}};
  const struct verdicts *verdicts = classify(classifier, rules, &snapshot);

  if (!verdicts)
    die(EXIT_FAILURE, "out of memory");
  for (size_t i = 0; i < reading->count; i++) {
    const struct outcome *outcome = &reading->outcomes[i];
    struct row row = {candidate_of_outcome(outcome),
                      verdicts->outcomes.items[i], .outcome = outcome,
                      .totals.rows = 1 + (uint64_t)outcome->repeats};
    row.facts.service = row.verdict->service->name;
    if (filter_matches(&arguments->filter, &row.facts))
      print_stream_row(&row, arguments);
  }
  flush_output();
}

int run_events(struct arguments *arguments) {
  struct rule_files *files = allocated(rule_files_new(&arguments->settings));
  struct classifier *classifier = allocated(classifier_new(NULL));
  struct events *events = allocated(events_new(NULL));
  uint64_t warned_version = 0;
  struct error error;

  if (rule_files_refresh(files, &error))
    die(EXIT_FAILURE, "%s", error.text);
  say_warnings(rule_files_set(files), &warned_version);
  for (bool is_ready = false;; events_wait(events, WAIT_MS)) {
    struct event_reading reading;
    events_read(events, clock_now(), &reading);
    if (reading.fault && !is_ready)
      die(EXIT_FAILURE, "%s", reading.fault);
    if (reading.is_tracing && !is_ready) {
      print_stream_heading(arguments);
      say("ready: following connections");
      is_ready = true;
    }
    if (reading.lost)
      say("%" PRIu64 " events were lost", reading.lost);
    print_outcomes(&reading, classifier, rule_files_set(files), arguments);
  }
}
