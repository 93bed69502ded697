/* One cause is one problem. Each finding that is wrong goes to the problem of
 * the lowest thing that is wrong under it, afresh in each read. */
#include "tracked.h"

/* After a port is back, its sessions wait for their next try: 10 s for NVMe,
 * and up to 30 s for NFS. Its problem lasts until then, but not past this. */
#define TIME_TO_RECONNECT (60 * SECOND)

#define RECORD struct tracked_problem
static const struct field problem_fields[] = {
    FIELD("id", TEXT, problem.id),
    WORD_FIELD("kind", problem.kind, problem_kind_names),
    WORD_FIELD("severity", problem.severity, severity_names),
    WORD_FIELD("impact", problem.impact, impact_names),
    WORD_FIELD("cause", problem.cause, cause_names),
    FIELD("since", NUMBER, problem.since),
    FIELD("open", FLAG, problem.is_open),
    FIELD("message", TEXT, problem.steady.message),
    FIELD("service", TEXT, problem.steady.service),
    FIELD("peer", TEXT, problem.steady.peer),
    FIELD("link", TEXT, problem.steady.link),
    FIELD("services", LIST, problem.services),
    FIELD("peers", LIST, problem.peers),
    FIELD("sessions", LIST, problem.sessions),
    FIELD("targets", LIST, problem.targets),
    FIELD("volumes", LIST, problem.volumes),
    FIELD("mounts", LIST, problem.mounts),
    FIELD("volume_names", LIST, problem.volume_names),
    FIELD("before_reboot", FLAG, is_from_before_reboot),
    WORD_FIELD("told_severity", told_severity, severity_names),
    WORD_FIELD("told_impact", told_impact, impact_names),
    FIELD("told_gist", NUMBER, told_gist),
    FIELD("told_mounts", LIST, told_mounts),
    FIELD("told_volumes", LIST, told_volumes),
    FIELD("owed_an_okay", FLAG, is_owed_an_okay),
    {0},
};

static bool is_open(const void *record) {
  return ((const RECORD *)record)->problem.is_open;
}

static void release_problem(void *record) {
  free(((RECORD *)record)->findings.items);
}

const struct schema problem_schema = {"pages",         sizeof(RECORD),
                                      problem_fields,  is_open,
                                      release_problem, .outlasts_reboot = true};

void problem_resume(struct tracked_problem *tracked, nanoseconds now) {
  tracked->holds_until = now + TIME_TO_RECONNECT;
}

static struct tracked_problem *problem_of(const struct health *health,
                                          const struct tracked_finding *found) {
  return table_find(&health->problems, found->problem);
}

/* One that is over stays for the OKAY to tell what became of it. */
static bool is_needed(const struct tracked_finding *found,
                      const struct tracked_problem *tracked) {
  if (found->timer.began_at)
    return tracked || !found->is_taken_in || layer_of(found);
  return tracked && tracked->problem.is_open && found->is_told &&
         kinds[found->finding.kind].noun;
}

void problems_begin_read(struct health *health) {
  FOR_EACH_RECORD (struct tracked_problem, tracked, &health->problems) {
    bool is_empty = !tracked->findings.count;

    tracked->findings.count = 0;
    tracked->gist = 0;
    /* One stays if there was no memory to tell that it closed. */
    tracked->problem.is_open |= tracked->has_closed && tracked->is_owed_an_okay;
    tracked->was_open = tracked->problem.is_open;
    if (!tracked->problem.is_open && (tracked->has_closed || is_empty))
      table_remove(&health->problems, tracked);
  }
  FOR_EACH_RECORD (struct tracked_finding, found, &health->findings.tracked)
    if (!is_needed(found, problem_of(health, found)))
      table_remove(&health->findings.tracked, found);
}

struct grouping {
  struct health *health;
  struct map explainers; /* struct tracked_finding *, by topic */
};

static bool is_a_better_cause(const struct tracked_finding *found,
                              const struct tracked_finding *other) {
  return !other || (found->timer.is_open != other->timer.is_open
                        ? found->timer.is_open
                        : found->timer.began_at < other->timer.began_at);
}

static void note_topics(struct grouping *grouping,
                        struct tracked_finding *found) {
  for (size_t i = 0; i < MAX_TOPICS && found->finding.explains[i]; i++) {
    struct tracked_finding **best =
        map_get(&grouping->explainers, &found->finding.explains[i],
                sizeof(uint64_t), sizeof(struct tracked_finding *));
    if (best && is_a_better_cause(found, *best))
      *best = found;
  }
}

static struct tracked_finding *explainer_of(const struct grouping *grouping,
                                            uint64_t topic) {
  struct tracked_finding **found =
      map_find(&grouping->explainers, &topic, sizeof topic);
  return found ? *found
               : table_find(&grouping->health->findings.tracked, topic);
}

/* Of a cause that has not lasted. Storage that has been wrong for long enough
 * opens its cause's problem, and so loses no time there. Anything else waits
 * for storage, which soon opens or ends. Another cause may never do either, so
 * it must have begun no more than a read later. */
static bool may_join(const struct findings *findings,
                     const struct tracked_finding *found,
                     const struct tracked_finding *cause) {
  if (layer_of(cause))
    return cause->verdict == IS_WRONG ||
           (cause->verdict == IS_RIGHT && !layer_of(found));
  return cause->verdict == IS_WRONG &&
         (!found->timer.is_open ||
          timer_counts_from(&cause->timer) <=
              timer_counts_from(&found->timer) +
                  (findings->now - findings->last_read) * 3 / 2);
}

static void place(struct grouping *grouping, struct tracked_finding *found);

static struct tracked_problem *
/* NOLINTNEXTLINE(misc-no-recursion): a chain of causes has each kind once */
problem_of_cause(struct grouping *grouping,
                 const struct tracked_finding *found) {
  struct tracked_problem *pending = NULL;

  for (size_t i = 0; i < MAX_TOPICS; i++) {
    uint64_t topic = found->finding.blames[i];
    struct tracked_finding *cause =
        topic ? explainer_of(grouping, topic) : NULL;
    if (!cause || !cause->timer.began_at)
      continue;
    place(grouping, cause);
    struct tracked_problem *tracked = problem_of(grouping->health, cause);
    if (!tracked || cause->stage != PLACED)
      continue;
    /* Something above it is no cause, but may have told of it already. */
    if (layer_of(found) && layer_of(cause) > layer_of(found) &&
        (!cause->is_told || cause->is_taken_in))
      continue;
    if (cause->timer.is_open)
      return tracked;
    if (!pending && may_join(&grouping->health->findings, found, cause))
      pending = tracked;
  }
  return pending;
}

static struct tracked_problem *
gravest_before_reboot(const struct health *health,
                      const struct tracked_entry *entry) {
  struct tracked_problem *gravest = NULL;

  FOR_EACH_RECORD (struct tracked_problem, tracked, &health->problems)
    if (tracked->is_from_before_reboot && kinds[tracked->problem.kind].layer &&
        (!gravest || tracked->told_impact > gravest->told_impact) &&
        problem_names_entry(&tracked->problem, entry))
      gravest = tracked;
  return gravest;
}

/* Where a finding with no cause left belongs, if not on its own problem. */
static struct tracked_problem *
problem_from_before(const struct health *health,
                    const struct tracked_finding *found) {
  struct tracked_problem *before = problem_of(health, found);
  bool is_held = before && before->problem.is_open && found->is_taken_in;

  if (found->finding.kind == PROBLEM_SESSION_DOWN)
    return is_held && !found->finding.session->is_lost &&
                   health->findings.now < before->holds_until
               ? before
               : NULL;
  if (found->finding.kind != PROBLEM_MISSING)
    return NULL;
  return is_held ? before : gravest_before_reboot(health, found->finding.entry);
}

static struct tracked_problem *
own_problem(struct health *health, const struct tracked_finding *found) {
  struct tracked_problem *tracked =
      table_get(&health->problems, hash_text(0, found->own_id));

  if (tracked) {
    tracked->problem.kind = found->own_kind;
    memcpy(tracked->problem.id, found->own_id, PROBLEM_ID_SIZE);
  }
  return tracked;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void move(struct grouping *grouping, struct tracked_finding *found) {
  struct tracked_problem *before = problem_of(grouping->health, found);

  /* A problem that has been told needs an OKAY of its own. */
  if (before && found->is_told &&
      strcmp(before->problem.id, found->own_id) == 0 && !found->is_taken_in)
    return;
  struct tracked_problem *tracked = problem_of_cause(grouping, found);
  if (!tracked)
    tracked = problem_from_before(grouping->health, found);
  if (!tracked && !(tracked = own_problem(grouping->health, found)))
    return;
  found->is_taken_in = strcmp(tracked->problem.id, found->own_id) != 0;
  if (tracked == before)
    return;
  if (before && before->problem.is_open)
    before->handed_over += found->finding.kind == PROBLEM_SESSION_DOWN;
  found->problem = tracked->key;
  found->is_told = tracked->is_from_before_reboot;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void place(struct grouping *grouping, struct tracked_finding *found) {
  if (found->stage != UNPLACED)
    return;
  found->stage = BEING_PLACED;
  if (found->verdict == IS_WRONG)
    move(grouping, found);
  found->stage = PLACED;

  struct tracked_problem *tracked = problem_of(grouping->health, found);
  if (tracked)
    array_push(&tracked->findings, found);
}

static void note_hold(const struct health *health,
                      const struct tracked_finding *found) {
  struct tracked_problem *tracked =
      found->is_taken_in ? NULL : problem_of(health, found);

  if (!tracked || layer_of(found) > LAYER_PORT)
    return;
  if (found->timer.is_wrong && found->timer.is_open)
    tracked->holds_until = health->findings.now + TIME_TO_RECONNECT;
  else if (!found->timer.is_wrong && found->ending != ENDING_RECOVERED)
    tracked->holds_until = 0;
}

/* What was open before a reboot may be found again, once storage is set up. */
static bool awaits_judgement(const struct health *health,
                             const struct tracked_problem *tracked) {
  return tracked->is_from_before_reboot &&
         (health->findings.now - health->first_read <
              health->settings->problem_after ||
          health->facts.seen->read_failure ||
          health->facts.reading->faults[SOURCE_SESSIONS]);
}

static void open_or_close(const struct health *health,
                          struct tracked_problem *tracked) {
  struct problem *problem = &tracked->problem;
  bool is_kept_open = memory_ran_out() || awaits_judgement(health, tracked);

  if (problem->is_wrong || !tracked->wrong_until)
    tracked->wrong_until = health->facts.reading->unix_time;
  problem->is_wrong = false;
  FOR_EACH (each, &tracked->findings) {
    const struct tracked_finding *found = *each;

    if (found->is_taken_in && !layer_of(found))
      continue;
    problem->is_wrong |= finding_is_wrong(&health->findings, found);
    problem->is_open |= found->verdict == IS_WRONG && found->timer.is_open;
    is_kept_open |= found->timer.is_open || found->timer.is_wrong;
    tracked->is_from_before_reboot &= found->verdict != IS_WRONG;
  }
  tracked->has_closed = problem->is_open && !is_kept_open;
  problem->is_open &= is_kept_open;
}

void problems_group(struct health *health) {
  struct grouping grouping = {.health = health};

  FOR_EACH_RECORD (struct tracked_finding, found, &health->findings.tracked) {
    found->stage = UNPLACED;
    note_hold(health, found);
    if (found->timer.began_at)
      note_topics(&grouping, found);
  }
  FOR_EACH_RECORD (struct tracked_finding, found, &health->findings.tracked)
    place(&grouping, found);
  FOR_EACH_RECORD (struct tracked_problem, tracked, &health->problems)
    open_or_close(health, tracked);
  map_clear(&grouping.explainers);
}
