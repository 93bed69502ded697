/* Runs the steps in order. */
#include "log.h"

#include "rdma_cm/track.h"

struct pipeline {
  const struct settings *settings;
  struct pipeline_host host;
  atomic_bool cancelled;

  struct rule_files *rule_files;
  struct tracker *tracker;
  struct classifier *classifier;
  struct health *health;
  struct counter *counter;

  struct log log;
  struct error rules_failure;
  struct report report;
};

struct pipeline *pipeline_new(const struct settings *settings,
                              struct pipeline_host host) {
  struct pipeline *pipeline = calloc(1, sizeof *pipeline);
  if (!pipeline)
    return NULL;

  pipeline->settings = settings;
  pipeline->host = host;
  atomic_init(&pipeline->cancelled, false);
  pipeline->rule_files = rule_files_new(settings);
  pipeline->tracker = tracker_new(settings, &pipeline->cancelled);
  pipeline->classifier = classifier_new(&pipeline->cancelled);
  pipeline->health = health_new(settings);
  pipeline->counter = counter_new(settings, host.namer);
  if (pipeline->rule_files && pipeline->tracker && pipeline->classifier &&
      pipeline->health && pipeline->counter)
    return pipeline;
  pipeline_free(pipeline);
  return NULL;
}

void pipeline_free(struct pipeline *pipeline) {
  if (!pipeline)
    return;
  counter_free(pipeline->counter);
  health_free(pipeline->health);
  classifier_free(pipeline->classifier);
  tracker_free(pipeline->tracker);
  rule_files_free(pipeline->rule_files);
  free(pipeline);
}

void pipeline_cancel(struct pipeline *pipeline) {
  atomic_store(&pipeline->cancelled, true);
  tracker_cancel(pipeline->tracker);
}

static void note_want_of_memory(struct observation *seen) {
  if (!seen->read_failure)
    seen->read_failure = "cannot count the IDs: out of memory";
}

static void observe(struct pipeline *pipeline, nanoseconds now,
                    struct observation *seen) {
  const struct settings *settings = pipeline->settings;

  if (rule_files_refresh(pipeline->rule_files, &pipeline->rules_failure))
    seen->rules_failure = pipeline->rules_failure.text;
  seen->rules = rule_files_set(pipeline->rule_files);
  seen->snapshot =
      tracker_read(pipeline->tracker, now,
                   settings->wants.cgroups || settings->cgroup_names.count ||
                       seen->rules->needs_cgroups);
  seen->read_failure = seen->snapshot->failure;
  seen->verdicts = classify(pipeline->classifier, seen->rules, seen->snapshot);
  if (!seen->verdicts)
    note_want_of_memory(seen);
}

const struct report *pipeline_read(struct pipeline *pipeline) {
  const struct settings *settings = pipeline->settings;
  struct report *report = &pipeline->report;
  nanoseconds began = pipeline->host.now();

  *report = (struct report){0};
  observe(pipeline, began, &report->seen);
  if (atomic_load(&pipeline->cancelled))
    return NULL;

  if (settings->wants.problems || settings->wants.metrics)
    report->health = health_check(pipeline->health, &report->seen);
  if (settings->wants.metrics) {
    if (counter_count(pipeline->counter, &report->seen, report->health))
      note_want_of_memory(&report->seen);
    report->metrics =
        counter_metrics(pipeline->counter, pipeline->host.now() - began);
  }
  if (pipeline->host.log)
    log_read(&pipeline->log, &pipeline->host, settings, &report->seen);
  return report;
}
