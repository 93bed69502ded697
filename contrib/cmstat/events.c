/* --events: prints outcomes as they happen. */
#include "links.h"
#include "messages.h"
#include "print.h"

#include "rdma_cm/events.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* How often it looks at the rules, its reader, and whether rdma_cm has come. */
enum { WAIT_MS = 500 };

struct follower {
  const struct arguments *arguments;
  struct rule_files *files;
  struct classifier *classifier;
  struct events *events;
  struct links *links;
  enum { STARTING, WAITING, READY } stage;
  nanoseconds next_refresh;
  uint64_t warned_version;
  bool rules_are_broken;
};

static volatile sig_atomic_t is_interrupted;

static void interrupt(int signal_number) {
  (void)signal_number;
  is_interrupted = 1;
}

/* With no SA_RESTART, a signal also ends a write that nobody reads. */
static void catch_signals(void) {
  const struct sigaction action = {.sa_handler = interrupt};

  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  signal(SIGPIPE, SIG_IGN);
}

static int state_of_output(void) {
  struct pollfd output = {.fd = STDOUT_FILENO, .events = POLLOUT};
  return poll(&output, 1, 0) > 0 ? output.revents : 0;
}

/* So that `| head -1` ends without waiting for a second line. */
static bool reader_has_left(void) {
  return state_of_output() & (POLLERR | POLLHUP);
}

/* False if it is time to stop. */
static bool send_line(void) {
  if (fflush(stdout) == 0 && !ferror(stdout))
    return true;
  if (errno != EPIPE && errno != EINTR)
    die(EXIT_FAILURE, "cannot write: %s", strerror(errno));
  clearerr(stdout);
  return false;
}

static void refresh_rules(struct follower *follower, nanoseconds now) {
  struct error error;

  if (now < follower->next_refresh)
    return;
  follower->next_refresh = now + SECOND;
  bool are_broken = rule_files_refresh(follower->files, &error) != 0;
  if (are_broken && follower->stage == STARTING)
    die(EXIT_FAILURE, "%s", error.text);
  if (are_broken && !follower->rules_are_broken)
    say("%s", error.text);
  follower->rules_are_broken = are_broken;
  say_warnings(rule_files_set(follower->files), &follower->warned_version);
}

static bool announce(struct follower *follower,
                     const struct event_reading *reading) {
  if (reading->fault)
    die(EXIT_FAILURE, "%s", reading->fault);
  if (reading->lost)
    say("%" PRIu64 " %s lost", reading->lost,
        reading->lost == 1 ? "event was" : "events were");
  if (!reading->is_tracing && follower->stage == STARTING) {
    say("waiting for the rdma_cm module to be loaded");
    follower->stage = WAITING;
  }
  if (!reading->is_tracing || follower->stage == READY)
    return true;
  follower->stage = READY;
  say("ready: following connections");
  print_stream_heading(follower->arguments);
  return send_line();
}

static bool print_outcomes(struct follower *follower,
                           const struct event_reading *reading,
                           nanoseconds now) {
  const struct snapshot snapshot = {
      .reading.outcomes = {reading->outcomes, reading->count}};
  const struct verdicts *verdicts = classify(
      follower->classifier, rule_files_set(follower->files), &snapshot);

  if (!verdicts)
    die(EXIT_FAILURE, "out of memory");
  for (size_t i = 0; i < reading->count; i++) {
    const struct outcome *outcome = &reading->outcomes[i];
    struct row row = {candidate_of_outcome(outcome),
                      verdicts->outcomes.items[i], .outcome = outcome,
                      .totals.rows = 1 + (uint64_t)outcome->repeats};

    row.facts.service = row.verdict->service->name;
    row.device = links_find(follower->links, outcome, now);
    row.facts.netns = row.device ? row.device->netns : NULL;
    if (!filter_matches(&follower->arguments->filter, &row.facts))
      continue;
    if (is_interrupted && !(state_of_output() & POLLOUT))
      return false;
    print_stream_row(&row, follower->arguments);
    if (!send_line())
      return false;
  }
  return true;
}

/* False if it is time to stop. What came before a signal is still printed. */
static bool follow(struct follower *follower) {
  bool is_last = is_interrupted;
  nanoseconds now = clock_now();
  struct event_reading reading;

  refresh_rules(follower, now);
  events_read(follower->events, now, &reading);
  return announce(follower, &reading) &&
         print_outcomes(follower, &reading, now) && !is_last &&
         !reader_has_left();
}

int run_events(struct arguments *arguments) {
  struct follower follower = {
      .arguments = arguments,
      .files = allocated(rule_files_new(&arguments->settings)),
      .classifier = allocated(classifier_new(NULL)),
      .events = allocated(events_new(NULL)),
      .links = links_new(&arguments->settings),
  };

  events_choose_devices(follower.events, &arguments->settings.devices);
  catch_signals();
  while (follow(&follower))
    if (!is_interrupted)
      events_wait(follower.events, WAIT_MS);

  links_free(follower.links);
  events_free(follower.events);
  classifier_free(follower.classifier);
  rule_files_free(follower.files);
  return EXIT_SUCCESS;
}
