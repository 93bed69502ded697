/* One cause is one page. This is the only place that holds a finding back. */
#include "pages.h"

/* After a port is back, its sessions wait for their next try: 10 s for NVMe,
 * and up to 30 s for NFS. The port's page lasts until then, but not past this.
 */
#define TIME_TO_RECONNECT (60 * SECOND)

#define RECORD struct page
static const struct field page_fields[] = {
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
    FIELD("stopping", FLAG, stop.is_wrong),
    FIELD("stop_changed_at", NUMBER, stop.changed_at),
    FIELD("before_reboot", FLAG, is_from_before_reboot),
    WORD_FIELD("told_severity", told_severity, severity_names),
    WORD_FIELD("told_impact", told_impact, impact_names),
    FIELD("spoken_for", FLAG, is_spoken_for),
    FIELD("owed_an_okay", FLAG, is_owed_an_okay),
    {0},
};

static bool is_open(const void *page) {
  return ((const struct page *)page)->problem.is_open;
}

static void release_page(void *page) {
  free(((struct page *)page)->entries.items);
}

const struct schema page_schema = {"pages",      sizeof(RECORD),
                                   page_fields,  is_open,
                                   release_page, .outlasts_reboot = true};

void page_resume(struct page *page, nanoseconds now) {
  page->holds_until = now + TIME_TO_RECONNECT;
  if (page->problem.impact == IMPACT_STOPPED)
    page->stop = episode_open_since(now);
  else if (page->is_from_before_reboot)
    page->stop = (struct episode){0};
}

static struct page *page_of(const struct health *health,
                            const struct entry *entry) {
  return table_find(&health->pages, entry->page);
}

/* One that is over stays for the OKAY to tell what became of it. */
static bool is_needed(const struct entry *entry, const struct page *page) {
  if (entry->episode.began_at)
    return page || !entry->is_taken_in || kinds[entry->finding.kind].is_storage;
  return page && page->problem.is_open && entry->is_told &&
         (entry->finding.kind == PROBLEM_SESSION_DOWN
              ? entry->finding.severity == SEVERITY_FAILURE
              : kinds[entry->finding.kind].noun != NULL);
}

void pages_begin_read(struct health *health) {
  FOR_EACH_RECORD (struct page, page, &health->pages) {
    bool is_empty = !page->problem.is_open && !page->entries.count;

    page->entries.count = page->handed_over = 0;
    page->was_open = page->problem.is_open;
    page->has_words = false;
    page->worst_volume = NULL;
    /* One stays if there was no memory to tell that it closed. */
    page->problem.is_open |= page->has_closed && page->is_owed_an_okay;
    if (!page->problem.is_open && (page->has_closed || is_empty))
      table_remove(&health->pages, page);
  }
  FOR_EACH_RECORD (struct entry, entry, &health->findings.entries)
    if (!is_needed(entry, page_of(health, entry)))
      table_remove(&health->findings.entries, entry);
}

struct grouping {
  struct health *health;
  struct map explainers; /* struct entry *, by topic */
  int status;
};

static bool is_a_better_cause(const struct entry *entry,
                              const struct entry *other) {
  return !other || (entry->episode.is_open != other->episode.is_open
                        ? entry->episode.is_open
                        : entry->episode.began_at < other->episode.began_at);
}

static void note_topics(struct grouping *grouping, struct entry *entry) {
  for (size_t i = 0; i < MAX_TOPICS && entry->finding.explains[i]; i++) {
    struct entry **best =
        map_get(&grouping->explainers, &entry->finding.explains[i],
                sizeof(uint64_t), sizeof(struct entry *));
    if (!best)
      grouping->status = -ENOMEM;
    else if (is_a_better_cause(entry, *best))
      *best = entry;
  }
}

static struct entry *explainer_of(const struct grouping *grouping,
                                  uint64_t topic) {
  struct entry **entry = map_find(&grouping->explainers, &topic, sizeof topic);
  return entry ? *entry
               : table_find(&grouping->health->findings.entries, topic);
}

/* A finding that has lasted waits for its cause only while that is wrong, and
 * began no more than a read later. So a cause that never opens hides nothing.
 */
static bool may_wait_for(const struct findings *findings,
                         const struct entry *entry, const struct entry *cause) {
  return cause->verdict == IS_WRONG &&
         (!entry->episode.is_open ||
          episode_counts_from(&cause->episode) <=
              episode_counts_from(&entry->episode) +
                  (findings->now - findings->last_read) * 3 / 2);
}

static void place(struct grouping *grouping, struct entry *entry);

/* NOLINTNEXTLINE(misc-no-recursion): a chain of causes has each kind once */
static struct page *page_of_cause(struct grouping *grouping,
                                  const struct entry *entry) {
  struct page *pending = NULL;

  for (size_t i = 0; i < MAX_TOPICS; i++) {
    uint64_t topic = entry->finding.blames[i];
    struct entry *cause = topic ? explainer_of(grouping, topic) : NULL;
    if (!cause)
      continue;
    place(grouping, cause);
    struct page *page = page_of(grouping->health, cause);
    if (!page || cause->stage != PLACED)
      continue;
    if (cause->episode.is_open)
      return page;
    if (may_wait_for(&grouping->health->findings, entry, cause))
      pending = page;
  }
  return pending;
}

static bool is_reconnecting(const struct health *health,
                            const struct entry *entry,
                            const struct page *page) {
  return page && page->problem.is_open && entry->is_taken_in &&
         entry->finding.kind == PROBLEM_SESSION_DOWN &&
         !entry->finding.session->is_lost &&
         health->findings.now < page->holds_until;
}

static struct page *own_page(struct grouping *grouping,
                             const struct entry *entry) {
  struct page *page =
      table_get(&grouping->health->pages, hash_text(0, entry->own_page));

  if (!page) {
    grouping->status = -ENOMEM;
    return NULL;
  }
  page->problem.kind = entry->finding.kind;
  memcpy(page->problem.id, entry->own_page, PROBLEM_ID_SIZE);
  return page;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void move(struct grouping *grouping, struct entry *entry) {
  struct page *before = page_of(grouping->health, entry);

  /* A page that has been sent needs an OKAY of its own. */
  if (before && entry->is_told && !entry->is_taken_in)
    return;
  struct page *page = page_of_cause(grouping, entry);
  if (!page && is_reconnecting(grouping->health, entry, before))
    page = before;
  entry->is_taken_in = page != NULL;
  if (!page)
    page = own_page(grouping, entry);
  if (page == before)
    return;
  if (before)
    before->handed_over += entry->finding.kind == PROBLEM_SESSION_DOWN;
  entry->page = page ? page->key : 0;
  entry->is_told = false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void place(struct grouping *grouping, struct entry *entry) {
  if (entry->stage != UNPLACED)
    return;
  entry->stage = BEING_PLACED;
  if (entry->verdict == IS_WRONG)
    move(grouping, entry);
  entry->stage = PLACED;

  struct page *page = page_of(grouping->health, entry);
  if (page && !array_push(&page->entries, entry))
    grouping->status = -ENOMEM;
}

static void note_hold(const struct health *health, const struct entry *entry) {
  struct page *page = entry->is_taken_in ? NULL : page_of(health, entry);

  if (page && entry->episode.is_wrong)
    page->holds_until = health->findings.now + TIME_TO_RECONNECT;
  else if (page && entry->ending != ENDING_RECOVERED)
    page->holds_until = 0;
}

/* What was open before a reboot may be found again, once storage is set up. */
static bool awaits_judgement(const struct health *health,
                             const struct page *page) {
  return page->is_from_before_reboot &&
         (health->findings.now - health->first_read <
              health->settings->problem_after ||
          health->facts.seen->read_failure ||
          health->facts.reading->faults[SOURCE_SESSIONS]);
}

static bool has_a_finding_waiting(const struct findings *findings,
                                  const struct tracked_volume *volume) {
  FOR_EACH (path, &volume->paths) {
    const struct tracked_session *session = path->session;

    if (session &&
        (waiting_since(findings, session->identity) ||
         (session->link && waiting_since(findings, session->link->identity))))
      return true;
  }
  return waiting_since(findings, volume_identity(volume->target, volume->name));
}

/* I/O can stay stopped for a new reason. All would look well until that pages.
 */
static bool awaits_next_page(const struct health *health,
                             const struct problem *problem) {
  if (!problem->is_open || problem->impact != IMPACT_STOPPED)
    return false;
  FOR_EACH (volume, &health->facts.snapshot->volumes)
    if (volume->is_known && !volume->usable_paths &&
        has_a_finding_waiting(&health->findings, volume))
      FOR_EACH (name, &problem->volumes)
        if (strcmp(*name, volume->name) == 0)
          return true;
  return false;
}

static void open_or_close(const struct health *health, struct page *page,
                          bool may_close) {
  struct problem *problem = &page->problem;
  bool is_kept_open = !may_close || awaits_judgement(health, page);

  problem->is_wrong = false;
  FOR_EACH (each, &page->entries) {
    const struct entry *entry = *each;
    bool is_found = entry->verdict == IS_WRONG;
    bool may_be_wrong = is_found || (entry->verdict == IS_IN_DOUBT &&
                                     health->findings.now < page->holds_until);

    if (entry->is_taken_in &&
        !(may_be_wrong && kinds[entry->finding.kind].is_storage))
      continue;
    problem->is_wrong |= entry_is_wrong(&health->findings, entry);
    problem->is_open |=
        !entry->is_taken_in && is_found && entry->episode.is_open;
    is_kept_open |= entry->episode.is_open || entry->episode.is_wrong;
    page->is_from_before_reboot &= !entry->episode.is_open;
  }
  is_kept_open = is_kept_open || awaits_next_page(health, problem);
  page->has_closed = problem->is_open && !is_kept_open;
  problem->is_open &= is_kept_open;
}

void pages_group(struct health *health) {
  struct grouping grouping = {.health = health};

  FOR_EACH_RECORD (struct entry, entry, &health->findings.entries) {
    entry->stage = UNPLACED;
    note_hold(health, entry);
    if (entry->episode.began_at)
      note_topics(&grouping, entry);
  }
  FOR_EACH_RECORD (struct entry, entry, &health->findings.entries)
    place(&grouping, entry);
  FOR_EACH_RECORD (struct page, page, &health->pages)
    open_or_close(health, page, grouping.status == 0);
  map_clear(&grouping.explainers);
}
