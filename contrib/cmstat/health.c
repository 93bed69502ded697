#include "health.h"

#include "arguments.h"
#include "json.h"
#include "messages.h"
#include "times.h"

#include <stdio.h>
#include <time.h>

/* These are the exit statuses too. */
enum status { STATUS_OK, STATUS_WARNING, STATUS_CRITICAL, STATUS_UNKNOWN };

static const struct {
  const char *word;
  const char *in_json;
} statuses[] = {{"OK", "ok"},
                {"WARNING", "warning"},
                {"CRITICAL", "critical"},
                {"UNKNOWN", "unknown"}};

enum { FEWEST_READS = 5 };

struct answer {
  enum status status;
  struct error summary;
  ARRAY(const struct problem *) problems;
};

/* To Nagios and its heirs, what follows a bar is performance data. */
static void print_without_bars(const char *text) {
  for (; *text; text++)
    if (*text == '|')
      fputs("\\x7c", stdout);
    else
      putchar(*text);
  putchar('\n');
}

static void print_text(const struct answer *answer) {
  printf("%s: ", statuses[answer->status].word);
  print_without_bars(answer->summary.text);
  FOR_EACH (problem, &answer->problems) {
    printf("[%s] %s: ", severity_names[(*problem)->severity],
           problem_kind_names[(*problem)->kind]);
    print_without_bars((*problem)->message);
  }
}

static const char *unless_empty(const char *text) {
  return *text ? text : NULL;
}

static void write_names(struct json *json, const char *key, const string_list *names) {
  json_open(json, key, '[');
  FOR_EACH (name, names)
    json_string(json, NULL, *name);
  json_close(json, ']');
}

static void write_problem(struct json *json, const struct problem *problem) {
  const time_t since = (time_t)problem->since;
  char time[TIME_TEXT_SIZE];
  struct tm utc;

  strftime(time, sizeof time, "%FT%TZ", gmtime_r(&since, &utc));
  json_open(json, NULL, '{');
  json_string(json, "id", problem->id);
  json_string(json, "kind", problem_kind_names[problem->kind]);
  json_string(json, "severity", severity_names[problem->severity]);
  json_string(json, "since", since ? time : NULL);
  json_string(json, "impact", unless_empty(impact_names[problem->impact]));
  json_string(json, "cause", unless_empty(cause_names[problem->cause]));
  json_string(json, "service", problem->services.count ? problem->services.items[0] : NULL);
  json_string(json, "peer", unless_empty(problem->peer));
  json_string(json, "link", unless_empty(problem->link));
  write_names(json, "volumes", &problem->volumes);
  write_names(json, "sessions", &problem->sessions);
  write_names(json, "targets", &problem->targets);
  json_string(json, "message", problem->message);
  json_close(json, '}');
}

static void print_json(const struct answer *answer) {
  struct json json = {0};

  json_open(&json, NULL, '{');
  json_string(&json, "status", statuses[answer->status].in_json);
  if (answer->status == STATUS_UNKNOWN)
    json_string(&json, "error", answer->summary.text);
  json_open(&json, "problems", '[');
  FOR_EACH (problem, &answer->problems)
    write_problem(&json, *problem);
  json_close(&json, ']');
  json_close(&json, '}');
}

static bool fails_in_json;

static int print_answer(const struct answer *answer, bool json) {
  if (json)
    print_json(answer);
  else
    print_text(answer);
  return (int)answer->status;
}

static int print_unknown(const char *line) {
  struct answer answer = {.status = STATUS_UNKNOWN};
  error_set(&answer.summary, "%s", line);
  return print_answer(&answer, fails_in_json);
}

void fail_as_unknown(bool json) {
  fails_in_json = json;
  set_last_words(print_unknown);
}

/* Why an outage could have gone unseen, or NULL. That only some devices could
 * not be read is a problem of its own. */
static const char *why_blind(const struct observation *seen) {
  const struct snapshot *snapshot = seen->snapshot;
  bool has_reading = false;

  for (size_t i = 0; i < snapshot->reading.device_count; i++)
    has_reading |= snapshot->reading.devices[i]->reading == READING_FRESH;
  if (seen->read_failure && !has_reading)
    return seen->read_failure;
  if (!seen->verdicts)
    return "out of memory";
  if (snapshot->reading.device_count == 0 &&
      snapshot->reading.faults[SOURCE_NAMESPACES])
    return snapshot->reading.faults[SOURCE_NAMESPACES];
  return snapshot->reading.faults[SOURCE_PORTS]
             ? snapshot->reading.faults[SOURCE_PORTS]
             : snapshot->reading.faults[SOURCE_SESSIONS];
}

static const char *plural(size_t count) { return count == 1 ? "" : "s"; }

static void describe_well_host(struct error *summary,
                               const struct snapshot *snapshot,
                               const struct settings *settings) {
  size_t devices = 0;
  size_t up = 0;

  for (size_t i = 0; i < snapshot->reading.device_count; i++) {
    devices += snapshot->reading.devices[i]->reading != READING_GONE;
    FOR_EACH (id, &snapshot->reading.devices[i]->ids)
      up += id->is_up;
  }
  if (devices == 0 && settings->devices.selectors.count > 0)
    error_set(summary, "no RDMA device is selected by the Device option");
  else if (devices == 0)
    error_set(summary, "no RDMA devices");
  else
    error_set(summary, "%zu device%s, %zu connection%s up, %zu session%s",
              devices, plural(devices), up, plural(up),
              snapshot->sessions.count, plural(snapshot->sessions.count));
}

/* Most monitors show only the first line, so it holds the gravest problem. */
static void judge(struct answer *answer, const struct report *report,
                  const struct settings *settings) {
  const char *blindness = why_blind(&report->seen);

  size_t count = 0; /* of those that are not muted, which come first */

  FOR_EACH (problem, &report->health->problems)
    if ((*problem)->is_wrong || report->health->has_watcher) {
      PUSH(&answer->problems, *problem);
      count += (*problem)->severity != SEVERITY_MUTED;
    }
  const struct problem *gravest = count ? answer->problems.items[0] : NULL;
  bool is_failure = gravest && gravest->severity == SEVERITY_FAILURE;

  if (blindness && !is_failure) {
    answer->status = STATUS_UNKNOWN;
    error_set(&answer->summary, "%s", blindness);
  } else if (gravest) {
    answer->status = is_failure ? STATUS_CRITICAL : STATUS_WARNING;
    error_set(&answer->summary, "%zu problem%s: %s%s", count, plural(count),
              gravest->message, count > 1 ? "; ..." : "");
  } else if (answer->problems.count) {
    error_set(&answer->summary, "%zu muted problem%s", answer->problems.count,
              plural(answer->problems.count));
  } else {
    describe_well_host(&answer->summary, report->seen.snapshot, settings);
  }
}

static const struct report *watch(struct pipeline *pipeline,
                                  nanoseconds duration) {
  const struct report *report = pipeline_read(pipeline);
  if (report->state_trouble)
    say("%s", report->state_trouble);
  nanoseconds end = report->seen.snapshot->reading.time + duration;
  nanoseconds step = duration / (FEWEST_READS - 1);

  step = step < SECOND ? step : SECOND;
  for (int reads = 1; duration && (reads < FEWEST_READS ||
                                   report->seen.snapshot->reading.time < end);
       reads++) {
    nanoseconds due = report->seen.snapshot->reading.time + step;
    sleep_until(due < end ? due : end);
    report = pipeline_read(pipeline);
  }
  return report;
}

int run_health(struct arguments *arguments) {
  struct settings *settings = &arguments->settings;
  struct answer answer = {0};
  uint64_t warned_version = 0;

  settings->wants.metrics = false;
  /* Counters of messages say nothing until they have been read twice. */
  settings->wants.messages = arguments->health_time > 0;
  struct pipeline *pipeline = allocated(
      pipeline_new(settings, (struct pipeline_host){.now = clock_now}));
  const struct report *report = watch(pipeline, arguments->health_time);

  judge(&answer, report, settings);
  int status = print_answer(&answer, arguments->json);
  flush_output();
  say_warnings(report->seen.rules, &warned_version);
  for (size_t i = 0; i < SOURCE_COUNT; i++)
    if (report->seen.snapshot->reading.faults[i] && status != STATUS_UNKNOWN)
      say("%s", report->seen.snapshot->reading.faults[i]);
  free(answer.problems.items);
  pipeline_free(pipeline);
  return status;
}
