#include "numbering.h"

#include "ranges.h"

/* Half a lap of the numbers takes longer, even at a million IDs a second. */
#define LANDMARK_LIFETIME (SECOND * 30 * 60)

/* If the kernel must sleep for memory while it numbers an ID, it can step back
 * to a free number below the frontier. Reads then keep falling short of the
 * count, as they also do under heavy churn. After this many, one does without
 * the frontier. */
enum { MAX_SHORT_READS = 30 };

static bool is_above(uint32_t number, uint32_t other) {
  return number != other && number - other < HALF_LAP;
}

bool landmark_is_current(struct landmark landmark, nanoseconds now) {
  return landmark.is_set && now - landmark.born_after < LANDMARK_LIFETIME;
}

/* The oldest and the newest of the IDs that this read has found, if any. */
static bool span_of_new_ids(const struct roster *roster, struct range *span) {
  bool any = false;
  for (size_t i = 0; i < roster->entries.count; i++) {
    const struct entry *entry = &roster->entries.items[i];
    if (!entry->is_new)
      continue;
    if (!any || is_above(span->first, entry->id.number))
      span->first = entry->id.number;
    if (!any || is_above(entry->id.number, span->last))
      span->last = entry->id.number;
    any = true;
  }
  return any;
}

/* The kernel steps over numbers that are still in use from the lap before. */
static uint32_t numbers_handed_out(const struct roster *roster,
                                   struct range span) {
  uint32_t width = span.last - span.first;
  uint32_t count = width + 1;
  for (size_t i = 0; i < roster->entries.count; i++) {
    const struct entry *entry = &roster->entries.items[i];
    count -= !entry->is_new && entry->id.number - span.first <= width;
  }
  return count;
}

struct sighting numbering_sight(const struct numbering *numbering,
                                const struct roster *roster, nanoseconds now) {
  const struct sighting nothing_new = {.newest = numbering->newest};
  struct range span = {0};

  if (!span_of_new_ids(roster, &span))
    return nothing_new;
  if (numbering->newest.is_set && is_above(span.last, numbering->newest.number))
    span.first = numbering->newest.number + 1;
  else if (landmark_is_current(numbering->newest, now))
    return nothing_new; /* stragglers, born during the last read */
  return (struct sighting){{true, span.last, numbering->last_read},
                           numbers_handed_out(roster, span)};
}

uint32_t numbering_advance(struct numbering *numbering,
                           struct sighting before_proof,
                           const struct roster *roster, uint64_t table_size,
                           nanoseconds now) {
  struct sighting latest = numbering_sight(numbering, roster, now);

  /* What the scout found may have gone again. */
  if (before_proof.created &&
      (!latest.created ||
       is_above(before_proof.newest.number, latest.newest.number)))
    latest = before_proof;
  numbering->newest = latest.newest;
  numbering->frontier = before_proof.newest;

  bool is_short = roster->entries.count < table_size;
  numbering->short_reads = is_short ? numbering->short_reads + 1 : 0;
  if (numbering->short_reads == MAX_SHORT_READS) {
    numbering->frontier.is_set = false;
    numbering->short_reads = 0;
  }
  numbering->last_read = now;
  return latest.created;
}
