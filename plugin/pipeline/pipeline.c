/* Runs the steps in order. */
#include "log.h"

#include "rdma_cm/collect.h"
#include "rdma_cm/track.h"

struct pipeline {
  const struct settings *settings;
  struct pipeline_host host;
  atomic_bool cancelled;

  struct rule_files *rule_files;
  struct collector *collector;
  struct tracker *tracker;
  struct classifier *classifier;
  struct health *health;
  struct counter *counter;

  struct log log;
  bool rules_are_broken;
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
  pipeline->collector = collector_new(settings, &pipeline->cancelled);
  pipeline->tracker = tracker_new(settings);
  pipeline->classifier = classifier_new(&pipeline->cancelled);
  pipeline->health = health_new(settings);
  pipeline->counter = counter_new(settings, host.namer);
  if (pipeline->rule_files && pipeline->collector && pipeline->tracker &&
      pipeline->classifier && pipeline->health && pipeline->counter)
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
  collector_free(pipeline->collector);
  rule_files_free(pipeline->rule_files);
  free(pipeline);
}

void pipeline_cancel(struct pipeline *pipeline) {
  atomic_store(&pipeline->cancelled, true);
  collector_cancel(pipeline->collector);
}

static void note_want_of_memory(struct observation *seen) {
  if (!seen->read_failure)
    seen->read_failure = "cannot count the IDs: out of memory";
}

const struct reading *pipeline_collect(struct pipeline *pipeline) {
  const struct settings *settings = pipeline->settings;
  nanoseconds now = pipeline->host.now();

  pipeline->rules_are_broken =
      rule_files_refresh(pipeline->rule_files, &pipeline->rules_failure) != 0;
  return collector_read(
      pipeline->collector, now,
      settings->wants.cgroups || settings->cgroup_names.count ||
          rule_files_set(pipeline->rule_files)->needs_cgroups);
}

static struct observation observe(struct pipeline *pipeline,
                                  const struct reading *reading) {
  struct observation seen = {
      .snapshot = tracker_take(pipeline->tracker, reading),
      .rules = rule_files_set(pipeline->rule_files),
      .read_failure = reading->failure,
      .rules_failure =
          pipeline->rules_are_broken ? pipeline->rules_failure.text : NULL,
  };

  seen.verdicts = classify(pipeline->classifier, seen.rules, seen.snapshot);
  if (!seen.verdicts)
    note_want_of_memory(&seen);
  return seen;
}

const struct report *pipeline_judge(struct pipeline *pipeline,
                                    const struct reading *reading) {
  const struct settings *settings = pipeline->settings;
  struct report *report = &pipeline->report;

  *report = (struct report){.seen = observe(pipeline, reading)};
  if (atomic_load(&pipeline->cancelled))
    return NULL;

  if (settings->wants.problems || settings->wants.metrics)
    report->health = health_check(pipeline->health, &report->seen);
  if (settings->wants.metrics) {
    if (counter_count(pipeline->counter, &report->seen, report->health))
      note_want_of_memory(&report->seen);
    report->metrics = counter_metrics(pipeline->counter,
                                      pipeline->host.now() - reading->time);
  }
  if (pipeline->host.log)
    log_read(&pipeline->log, &pipeline->host, settings, &report->seen);
  return report;
}

const struct report *pipeline_read(struct pipeline *pipeline) {
  return pipeline_judge(pipeline, pipeline_collect(pipeline));
}
