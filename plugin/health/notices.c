/* Which pages are told, at a rate that has a bound. */
#include "pages.h"

enum { BURST = 20 };
#define TIME_TO_EARN_ONE (60 * SECOND)

/* Each kind has one for each severity, so no failure waits behind warnings. */
struct allowance {
  uint64_t key;
  enum problem_kind kind;
  enum severity severity;
  nanoseconds whole_at;
  bool has_told_of_excess;
  size_t excess; /* in this read */
};

#define RECORD struct allowance
static const struct field allowance_fields[] = {
    WORD_FIELD("kind", kind, problem_kind_names),
    WORD_FIELD("severity", severity, severity_names),
    FIELD("told_of_excess", FLAG, has_told_of_excess),
    {0},
};

static bool is_owed_an_okay(const void *allowance) {
  return ((const struct allowance *)allowance)->has_told_of_excess;
}

const struct schema allowance_schema = {"allowances", sizeof(RECORD),
                                        allowance_fields, is_owed_an_okay,
                                        .outlasts_reboot = true};

static bool spend(struct health *health, const struct problem *problem) {
  nanoseconds now = health->findings.now;
  struct allowance *allowance = table_get(
      &health->allowances,
      hash_text(problem->severity, problem_kind_names[problem->kind]));
  if (!allowance)
    return false;

  allowance->kind = problem->kind;
  allowance->severity = problem->severity;
  if (allowance->whole_at > now + (BURST - 1) * TIME_TO_EARN_ONE) {
    allowance->excess++;
    return false;
  }
  if (allowance->whole_at < now)
    allowance->whole_at = now;
  allowance->whole_at += TIME_TO_EARN_ONE;
  return true;
}

/* There is room for it. */
static struct notice *add_notice(struct health *health,
                                 const struct problem *problem,
                                 bool has_closed) {
  struct notice *notice =
      &health->report.notices.items[health->report.notices.count++];
  *notice = (struct notice){*problem, has_closed};
  return notice;
}

bool page_has_spread(const struct health *health, const struct page *page) {
  if (kinds[page->problem.kind].is_storage)
    FOR_EACH (each, &page->entries) {
      const struct entry *entry = *each;

      if (!entry->is_taken_in && entry->verdict == IS_WRONG &&
          entry->episode.is_open &&
          (!entry->is_told || entry_has_relapsed(&health->findings, entry)))
        return true;
    }
  return false;
}

/* A new sentence has only what is wrong now, so the rest may be told again. */
static void note_as_told(struct page *page, bool is_news) {
  FOR_EACH (each, &page->entries) {
    struct entry *entry = *each;

    if (entry->verdict == IS_WRONG)
      entry->is_told |= is_news || entry->is_taken_in;
    else if (entry->verdict == IS_IN_DOUBT && is_news && !entry->is_taken_in)
      entry->is_told = false;
    if (is_news)
      entry->is_left_out = entry->verdict == IS_RIGHT;
  }
  if (is_news) {
    page->told_severity = page->problem.severity;
    page->told_impact = page->problem.impact;
  }
}

static void tell(struct health *health, struct page *page) {
  if (!spend(health, &page->problem))
    return;
  add_notice(health, &page->problem, false);
  note_as_told(page, true);
  set_field(page->problem.steady.message, page->problem.message);
  page->is_owed_an_okay = page->is_just_told = true;
  page->is_spoken_for = false;
}

static bool may_be_told(const struct page *page) {
  return page->problem.is_open && page->has_words &&
         page->problem.severity != SEVERITY_MUTED;
}

/* When the last path goes, every page about that volume gets worse. One of them
 * is enough to say so, for as long as it is open. */
static bool speaks_for(const struct page *other, const struct page *page) {
  return other != page && other->problem.is_open && !other->is_spoken_for &&
         (other->worst_volume == page->worst_volume || !other->has_words) &&
         other->told_impact == page->problem.impact &&
         other->told_severity >= page->problem.severity;
}

static void tell_of_change(struct health *health, struct page *page) {
  const struct problem *problem = &page->problem;
  bool has_changed = problem->impact != page->told_impact ||
                     problem->severity != page->told_severity;

  if (problem->impact != page->present_impact ||
      !(has_changed || page->is_spoken_for))
    return;
  FOR_EACH (other, &health->sorted)
    if (page->worst_volume && speaks_for(*other, page) &&
        ((*other)->is_just_told || !has_changed)) {
      page->told_severity = problem->severity;
      page->told_impact = problem->impact;
      page->is_spoken_for = true;
      return;
    }
  tell(health, page);
}

/* One notice stands for all that is held back. It ends only when the allowance
 * is whole again, or it would flap with them. */
static void tell_of_excess(struct health *health, struct allowance *allowance) {
  const char *kind = problem_kind_names[allowance->kind];
  bool opens = allowance->excess && !allowance->has_told_of_excess;
  bool closes = !allowance->excess && allowance->has_told_of_excess &&
                allowance->whole_at <= health->findings.now;
  struct problem problem = {.kind = allowance->kind,
                            .severity = allowance->severity};

  if (opens)
    say_more(
        problem.message,
        "%zu more %s problem%s: too many to tell at once; rdma-cmstat --health "
        "lists them",
        allowance->excess, kind, plural(allowance->excess));
  if (closes)
    say_more(problem.message, "no %s problem is held back any more", kind);
  allowance->excess = 0;
  if (!opens && !closes)
    return;
  problem_id(problem.kind,
             problem.severity == SEVERITY_FAILURE ? "" : "/warnings",
             problem.id);
  allowance->has_told_of_excess = opens;
  add_notice(health, &problem, closes);
}

void pages_tell(struct health *health) {
  FOR_EACH (each, &health->sorted) {
    struct page *page = *each;

    page->is_just_told = false;
    note_as_told(page, page->problem.is_open &&
                           page->problem.severity == SEVERITY_MUTED);
    if (page->has_closed && page->is_owed_an_okay)
      page_say_ending(
          page, add_notice(health, &page->problem, true)->problem.message);
    page->is_owed_an_okay &= !page->has_closed;
  }
  FOR_EACH (page, &health->sorted)
    if (may_be_told(*page) && ((*page)->told_severity == SEVERITY_MUTED ||
                               page_has_spread(health, *page)))
      tell(health, *page);
  FOR_EACH (page, &health->sorted)
    if (may_be_told(*page) && !(*page)->is_just_told &&
        (*page)->told_severity != SEVERITY_MUTED)
      tell_of_change(health, *page);
  FOR_EACH_RECORD (struct allowance, allowance, &health->allowances)
    tell_of_excess(health, allowance);
}
