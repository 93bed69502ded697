#include "rdma_cm/history.h"

#include "base/hash.h"

#include <string.h>

/* Failures have this much room and the rest as much again, so that warnings do
 * not push out an outage. It holds some hundreds of each. */
enum { ROOM = 192 << 10, ROOM_FOR_A_RECORD = 512, ROOM_FOR_A_NAME = 4 };

#define RECORD struct past_problem
static const struct field fields[] = {
    FIELD("id", TEXT, problem.id),
    WORD_FIELD("kind", problem.kind, problem_kind_names),
    WORD_FIELD("severity", problem.severity, severity_names),
    WORD_FIELD("impact", problem.impact, impact_names),
    WORD_FIELD("cause", problem.cause, cause_names),
    FIELD("since", NUMBER, problem.since),
    FIELD("until", NUMBER, until),
    FIELD("right_since", NUMBER, right_since),
    FIELD("open", FLAG, problem.is_open),
    FIELD("muted", FLAG, was_muted),
    FIELD("message", TEXT, problem.message),
    FIELD("peer", TEXT, problem.peer),
    FIELD("link", TEXT, problem.link),
    FIELD("services", LIST, problem.services),
    FIELD("sessions", LIST, problem.sessions),
    FIELD("targets", LIST, problem.targets),
    FIELD("volumes", LIST, problem.volumes),
    FIELD("mounts", LIST, problem.mounts),
    FIELD("peers", LIST, problem.peers),
    FIELD("volume_names", LIST, problem.volume_names),
    {0},
};

static const struct schema open_schema = {"open_history", sizeof(RECORD),
                                          fields, .outlasts_reboot = true};
static const struct schema closed_schema = {"history", sizeof(RECORD), fields,
                                            .outlasts_reboot = true,
                                            .is_constant = true};

void history_init(struct history *history) {
  *history = (struct history){.open.schema = &open_schema,
                              .closed.schema = &closed_schema};
}

void history_clear(struct history *history) {
  table_clear(&history->open);
  table_clear(&history->closed);
}

static void copy(struct past_problem *to, const struct past_problem *from) {
  for (const struct field *field = fields; field->name; field++) {
    void *value = (char *)to + field->offset;
    const void *source = (const char *)from + field->offset;

    if (field->type != FIELD_LIST) {
      memcpy(value, source, field->size);
      continue;
    }
    strings_clear(value);
    FOR_EACH (name, (const string_list *)source)
      strings_add(value, *name);
  }
}

/* A sentence whose counts tick is no worse, or each read would write the file.
 */
static bool is_worse(const struct problem *now, const struct problem *worst) {
  int order = COMPARE(now->impact, worst->impact);

  order = order ? order : COMPARE(now->volumes.count, worst->volumes.count);
  order = order ? order : COMPARE(now->sessions.count, worst->sessions.count);
  order = order ? order : COMPARE(now->severity, worst->severity);
  return order ? order > 0 : now->cause && !worst->cause;
}

static void follow(struct past_problem *past, const struct problem *problem,
                   int64_t unix_now) {
  enum severity gravest = past->problem.severity;
  bool was_muted = past->was_muted;

  if (!past->problem.is_open || is_worse(problem, &past->problem))
    copy(past, &(struct past_problem){.problem = *problem});
  past->problem.is_open = true;
  past->problem.severity =
      problem->severity > gravest ? problem->severity : gravest;
  past->was_muted = was_muted || problem->severity == SEVERITY_MUTED;
  if (problem->is_wrong)
    past->right_since = 0;
  else if (!past->right_since)
    past->right_since = unix_now;
  past->is_seen = true;
}

static size_t room_for(const struct past_problem *past) {
  size_t room = ROOM_FOR_A_RECORD;

  for (const struct field *field = fields; field->name; field++)
    if (field->type == FIELD_LIST)
      FOR_EACH (name, (const string_list *)((const char *)past + field->offset))
        room += ROOM_FOR_A_NAME + strlen(*name);
  return room;
}

static bool is_failure(const struct past_problem *past) {
  return past->problem.severity == SEVERITY_FAILURE;
}

/* Drops the oldest, for as long as those after them fill the room. */
static void trim(struct table *closed) {
  size_t used[2] = {0};

  FOR_EACH_RECORD (struct past_problem, past, closed)
    used[is_failure(past)] += room_for(past);
  FOR_EACH_RECORD (struct past_problem, past, closed) {
    used[is_failure(past)] -= room_for(past);
    if (used[is_failure(past)] >= ROOM)
      table_remove(closed, past);
  }
}

static void close_record(struct history *history, struct past_problem *open,
                         int64_t unix_now) {
  uint64_t key = hash_number(open->key, (uint64_t)open->problem.since);

  while (table_find(&history->closed, key))
    key++;
  struct past_problem *closed = table_get(&history->closed, key);
  if (!closed)
    return;
  open->problem.is_open = false;
  open->until = open->right_since ? open->right_since : unix_now;
  copy(closed, open);
  table_remove(&history->open, open);
}

void history_follow(struct history *history, const struct health_report *health,
                    int64_t unix_now, bool is_watcher) {
  bool has_closed_any = false;

  FOR_EACH (each, &health->problems) {
    const struct problem *problem = *each;
    struct past_problem *past =
        (is_watcher ? problem->is_open : problem->is_wrong)
            ? table_get(&history->open, hash_text(0, problem->id))
            : NULL;

    if (past)
      follow(past, problem, unix_now);
  }
  FOR_EACH_RECORD (struct past_problem, past, &history->open) {
    bool has_closed = !past->is_seen && !memory_ran_out();

    past->is_seen = false;
    has_closed_any |= has_closed;
    if (has_closed)
      close_record(history, past, is_watcher ? unix_now : 0);
  }
  if (has_closed_any)
    trim(&history->closed);
}

/* What a single look found has no beginning, and comes last. */
static int by_beginning(const void *a_pointer, const void *b_pointer) {
  const struct problem *a =
      &(*(const struct past_problem *const *)a_pointer)->problem;
  const struct problem *b =
      &(*(const struct past_problem *const *)b_pointer)->problem;
  int order = COMPARE(!a->since, !b->since);

  order = order ? order : COMPARE(a->since, b->since);
  return order ? order : strcmp(a->id, b->id);
}

void history_list(const struct history *history, past_problem_list *list) {
  FOR_EACH_RECORD (struct past_problem, past, &history->closed)
    array_push(list, past);
  FOR_EACH_RECORD (struct past_problem, past, &history->open)
    array_push(list, past);
  array_sort(list, by_beginning);
}
