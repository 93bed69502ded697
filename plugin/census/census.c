/* Chooses a way of reading, and remembers where the kernel's numbering stands.
 */
#include "rdma_cm/census.h"

#include "survey.h"

/* Half a lap of the numbers takes longer, even at a million IDs a second. */
#define LANDMARK_LIFETIME (SECOND * 30 * 60)

/* The number of an ID that was seen to be new. The highest number in the table
 * would not do: after a wrap it can be a whole lap old. */
struct landmark {
  bool is_set;
  uint32_t number;
  nanoseconds born_after;
};

struct census {
  struct roster roster;
  bool has_history; /* the roster comes from a good read, begun at last_read */
  bool ever_numbered;
  nanoseconds last_read;
  struct landmark newest;
  struct landmark frontier; /* the newest from before the last good read */
};

struct census *census_new(void) {
  return calloc(1, sizeof(struct census));
}

void census_free(struct census *census) {
  if (census)
    free(census->roster.entries.items);
  free(census);
}

const struct cm_id *census_id(const struct census *census, size_t index) {
  return &census->roster.entries.items[index].id;
}

static bool is_above(uint32_t number, uint32_t other) {
  return number != other && number - other < HALF_LAP;
}

static bool is_current(struct landmark landmark, nanoseconds now) {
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

/* The newest ID seen so far, and how many were made since the last good read.
 */
static struct landmark find_newest(const struct census *census, nanoseconds now,
                                   uint32_t *created) {
  struct range span = {0};

  *created = 0;
  if (!census->has_history || !span_of_new_ids(&census->roster, &span))
    return census->newest;

  if (census->newest.is_set && is_above(span.last, census->newest.number))
    span.first = census->newest.number + 1;
  else if (is_current(census->newest, now))
    return census->newest; /* stragglers, born during the last read */
  *created = numbers_handed_out(&census->roster, span);
  return (struct landmark){true, span.last, census->last_read};
}

static bool gets_are_cheaper(const struct survey *survey) {
  uint64_t known = survey->roster->entries.count;
  /* The scan spans the births of two reads. */
  uint64_t probes =
      survey->anchored ? 2 * (uint64_t)(survey->newest - survey->frontier) : 0;
  return nldev_can_get(survey->device) && known + probes < dump_cost(known);
}

/* Leaves in `frontier` the newest ID that was seen before the proof began:
 * every older ID that lasts is in the roster afterwards. */
static int read_exactly(const struct census *census, struct survey *survey,
                        nanoseconds now, struct landmark *frontier) {
  const struct roster *roster = &census->roster;
  int status = gets_are_cheaper(survey) ? 0 : UNPROVEN;

  *frontier = census->newest;
  if (status == 0 && !survey->anchored) {
    uint32_t created;
    if (!census->newest.is_set)
      survey->newest = roster->entries.items[roster->sorted - 1].id.number;
    status = scout(survey);
    *frontier = find_newest(census, now, &created);
  }
  if (status == 0)
    status = read_by_number(survey);
  return status == UNPROVEN ? read_by_dump(survey) : status;
}

int census_read(struct census *census, struct nldev *nldev,
                const struct device_info *device, nanoseconds now,
                struct census_result *result) {
  struct roster *roster = &census->roster;
  struct landmark frontier;
  struct survey survey = {
      .nldev = nldev,
      .device = device,
      .roster = roster,
      .totals = &result->totals,
      .anchored = nldev_can_get(device) && is_current(census->frontier, now),
      .frontier = census->frontier.number,
      .newest = census->newest.number,
      .likely_port = device->first_port,
  };

  if (!census->has_history)
    roster->entries.count = roster->sorted = 0;
  roster_begin_read(roster);
  int status = read_exactly(census, &survey, now, &frontier);
  result->numbered = status != UNNUMBERED;
  if (!result->numbered)
    status = census->ever_numbered || roster->entries.count
                 ? -EBADMSG
                 : read_unnumbered(&survey);
  free(survey.unviewed.items);
  if (status) {
    roster_abandon_read(roster);
    return status;
  }

  census->has_history &= result->numbered;
  census->newest = find_newest(census, now, &result->created);
  census->frontier = frontier;
  census->last_read = now;
  census->has_history = result->numbered;
  census->ever_numbered |= result->numbered && roster->entries.count;
  result->count = roster->entries.count;
  return 0;
}
