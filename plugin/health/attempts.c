/* Attempts to connect that keep failing. Events tell them apart by the address
 * and port that were asked for. Without events there are only each port's
 * counts of refusals. */
#include "checks.h"

#include <stdio.h>

enum {
  LEAST_FAILURES = 5,
  /* A port's counts have no times, and one burst can straddle two reads. */
  LEAST_READS = 3,
  MAX_STREAKS = 4096,
};

/* Failures with no pause as long as ProblemAfter. */
struct streak {
  nanoseconds first;
  nanoseconds last;
  bool is_of_a_port;
  bool is_in_doubt;
  bool has_grown; /* in this read */
  unsigned reads;
  /* Both ends can be on this host. */
  struct failures failures[ROLE_COUNT];
  char service[SENTENCE_SIZE];
  char owner[PROCESS_NAME_SIZE];
  char peer[ADDRESS_TEXT_SIZE];
};

int explain_refusals(struct health *health, const char *device, uint32_t port) {
  char link[SENTENCE_SIZE];

  health->all_ports_are_explained |= !*device;
  link_name(link, device, port);
  return map_get(&health->explained_ports, link, strlen(link), 0) ? 0 : -ENOMEM;
}

/* Many a job resolves an address and goes no further. On iWARP, though, that is
 * also all that shows of a refusal. */
bool is_failure(const struct health *health, const struct outcome *outcome) {
  if (outcome->kind != OUTCOME_FAILED)
    return false;
  if (outcome->reason != REASON_ABANDONED || outcome->id.state == CM_CONNECT)
    return true;
  for (size_t i = 0; i < health->snapshot->reading.device_count; i++) {
    const struct device_info *device =
        &health->snapshot->reading.devices[i]->info;
    if (strcmp(device->name, outcome->device) == 0)
      return device->transport == TRANSPORT_IWARP;
  }
  return false;
}

/* Gives the streak to add to, if any. One that another problem explains is
 * ended, unless it already has a page of its own. */
static int streak_for(struct health *health, const char *key, bool is_explained,
                      struct streak **streak) {
  const struct entry *entry =
      ledger_find(&health->ledger, PROBLEM_CONNECTS_FAILING, key);

  *streak = map_find(&health->streaks, key, strlen(key) + 1);
  if (is_explained && !entry) {
    if (*streak)
      map_remove(&health->streaks, *streak);
    *streak = NULL;
    return 0;
  }
  if (*streak || map_count(&health->streaks) == MAX_STREAKS)
    return 0;
  *streak = map_get(&health->streaks, key, strlen(key) + 1, sizeof **streak);
  return *streak ? 0 : -ENOMEM;
}

static void extend(struct streak *streak, nanoseconds time) {
  if (streak->reads == 0)
    streak->first = time;
  streak->reads += !streak->has_grown;
  streak->has_grown = true;
  if (time > streak->last)
    streak->last = time;
}

static bool keeps_failing(const struct streak *streak, nanoseconds after) {
  return (failures_total(&streak->failures[ROLE_CLIENT]) >= LEAST_FAILURES ||
          failures_total(&streak->failures[ROLE_SERVER]) >= LEAST_FAILURES) &&
         is_as_long(streak->last - streak->first, after) &&
         (!streak->is_of_a_port || streak->reads >= LEAST_READS);
}

/* Reads may be further apart than a pause, but outcomes have times. A folded
 * one has only its last, and stands for a storm until then. */
static bool follows_a_pause(const struct outcome *outcome,
                            const struct streak *streak, nanoseconds after) {
  return outcome->time >= streak->last + after &&
         !(outcome->repeats && streak->has_grown);
}

static int add_outcome(struct health *health, const struct outcome *outcome,
                       const struct verdict *verdict) {
  const struct cm_id *id = &outcome->id;
  const struct endpoint *server = server_end(id, outcome->role);
  char key[ENDPOINT_TEXT_SIZE];
  struct streak *streak;

  if (*outcome->device && explain_refusals(health, outcome->device, id->port))
    return -ENOMEM;
  endpoint_format(server, key);
  int status = streak_for(health, key,
                          link_problem(health, outcome->device, id->port) ||
                              is_of_a_down_session(health, id, outcome->role) ||
                              is_stalled(health, server),
                          &streak);
  if (!streak)
    return status;

  nanoseconds after = health->settings->problem_after;
  if (follows_a_pause(outcome, streak, after) &&
      !keeps_failing(streak, after) &&
      !ledger_find(&health->ledger, PROBLEM_CONNECTS_FAILING, key))
    *streak = (struct streak){0};
  extend(streak, outcome->time);
  streak->failures[outcome->role].by_reason[outcome->reason] +=
      1 + outcome->repeats;
  if (outcome->role == ROLE_CLIENT ||
      !failures_total(&streak->failures[ROLE_CLIENT])) {
    set_field(streak->service, verdict->service->name);
    address_format(&id->remote.address, streak->peer);
    snprintf(streak->owner, sizeof streak->owner, "%s",
             outcome->process ? outcome->process->name : "");
  }
  return 0;
}

static int add_refusals(struct health *health, const struct device *device,
                        const struct port *port) {
  const struct cm_messages *messages = port->new_messages;
  /* With events, a refusal that was received has an outcome. */
  uint64_t received = messages && !health->snapshot->reading.is_tracing
                          ? messages->count[MESSAGES_RECEIVED][MESSAGE_REJ]
                          : 0;
  uint64_t sent = messages ? messages->count[MESSAGES_SENT][MESSAGE_REJ] : 0;
  char link[SENTENCE_SIZE];
  struct streak *streak;

  if (!received && !sent && !map_count(&health->streaks))
    return 0;
  link_name(link, device->title, port->number);
  bool is_explained = health->all_ports_are_explained ||
                      map_find(&health->explained_ports, link, strlen(link)) ||
                      link_problem(health, device->title, port->number);
  streak = map_find(&health->streaks, link, strlen(link) + 1);
  if (streak)
    streak->is_in_doubt = port->messages == UNREADABLE;
  if (!received && !sent && !(streak && is_explained))
    return 0;

  int status = streak_for(health, link, is_explained, &streak);
  if (!streak || (!received && !sent))
    return status;
  streak->is_of_a_port = true;
  extend(streak, health->now);
  streak->failures[ROLE_CLIENT].by_reason[REASON_REJECTED] += received;
  streak->failures[ROLE_SERVER].by_reason[REASON_DECLINED] += sent;
  return 0;
}

static void describe_port(struct entry *entry, const struct streak *streak) {
  uint64_t received = failures_total(&streak->failures[ROLE_CLIENT]);
  uint64_t sent = failures_total(&streak->failures[ROLE_SERVER]);
  char *sentence = entry->problem.message;

  say_more(sentence, "port %s: attempts to connect keep failing",
           entry->problem.key);
  if (received)
    say_more(sentence, "; peers have refused %" PRIu64, received);
  if (sent)
    say_more(sentence, "; this host has refused %" PRIu64, sent);
  set_field(entry->problem.link, entry->problem.key);
  say_anew(entry->ending, "port %s: attempts to connect have stopped failing",
           entry->problem.key);
}

static void describe_server(struct entry *entry, const struct streak *streak) {
  bool is_client = failures_total(&streak->failures[ROLE_CLIENT]) > 0;
  char *sentence = entry->problem.message;
  char where[SENTENCE_SIZE] = "";

  if (is_client && streak->owner[0])
    say_more(where, " by %s", streak->owner);
  say_more(where, " to connect to %s", entry->problem.key);
  say_more(sentence, "%.48s: ", streak->service);
  say_failures(sentence,
               &streak->failures[is_client ? ROLE_CLIENT : ROLE_SERVER], where);
  if (!is_client && streak->owner[0])
    say_more(sentence, " (%s)", streak->owner);
  if (!is_client)
    say_more(sentence, "; the last came from %s", streak->peer);
  set_field(entry->problem.service, streak->service);
  set_field(entry->problem.peer, streak->peer);
  say_anew(entry->ending,
           "%.48s: attempts to connect to %s have stopped failing",
           streak->service, entry->problem.key);
}

static int judge(struct health *health, struct streak *streak) {
  nanoseconds after = health->settings->problem_after;
  const char *key = map_key(streak);

  if (streak->is_of_a_port
          ? streak->is_in_doubt
          : health->snapshot->reading.faults[SOURCE_EVENTS] != NULL) {
    ledger_doubt(ledger_find(&health->ledger, PROBLEM_CONNECTS_FAILING, key));
    return 0;
  }
  if (!streak->has_grown && health->now >= streak->last &&
      is_as_long(health->now - streak->last, after)) {
    map_remove(&health->streaks, streak);
    return 0;
  }
  if (!keeps_failing(streak, after))
    return 0;

  struct entry *entry = ledger_report(&health->ledger, PROBLEM_CONNECTS_FAILING,
                                      key, SEVERITY_WARNING);
  if (!entry)
    return -ENOMEM;
  entry->has_lasted = true;
  (streak->is_of_a_port ? describe_port : describe_server)(entry, streak);
  return 0;
}

int check_attempts(struct health *health) {
  const struct snapshot *snapshot = health->snapshot;
  int status = 0;

  FOR_EACH_VALUE (struct streak, streak, &health->streaks)
    streak->has_grown = streak->is_in_doubt = false;
  for (size_t i = 0; i < snapshot->reading.outcomes.count && status == 0; i++)
    if (is_failure(health, &snapshot->reading.outcomes.items[i]))
      status = add_outcome(health, &snapshot->reading.outcomes.items[i],
                           health->seen->verdicts->outcomes.items[i]);
  for (size_t i = 0; i < snapshot->reading.device_count; i++)
    FOR_EACH (port, &snapshot->reading.devices[i]->ports)
      status = status
                   ? status
                   : add_refusals(health, snapshot->reading.devices[i], port);
  FOR_EACH_VALUE (struct streak, streak, &health->streaks)
    status = status ? status : judge(health, streak);
  return status;
}
