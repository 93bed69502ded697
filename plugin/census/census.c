/* Chooses a way of reading, and remembers where the kernel's numbering stands.
 */
#include "rdma_cm/census.h"

#include "survey.h"

/* Half a lap of the numbers takes longer, even at a million IDs a second. */
#define LANDMARK_LIFETIME (SECOND * 30 * 60)

/* If the kernel must sleep for memory while it numbers an ID, it can step back
 * to a free number below the frontier. Reads then keep falling short of the
 * count, as they also do under heavy churn. After this many, one does without
 * the frontier. */
enum { MAX_SHORT_READS = 30 };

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
  bool lacks_numbers; /* as the last row that was seen did */
  bool must_dump;
  unsigned short_reads; /* in a row, that gave fewer IDs than were counted */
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

void census_refetch(struct census *census) { census->must_dump = true; }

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

struct sighting {
  struct landmark newest;
  uint32_t created; /* up to it, since the last good read */
};

static struct sighting find_newest(const struct census *census,
                                   nanoseconds now) {
  const struct sighting nothing_new = {.newest = census->newest};
  struct range span = {0};

  if (!census->has_history || !span_of_new_ids(&census->roster, &span))
    return nothing_new;
  if (census->newest.is_set && is_above(span.last, census->newest.number))
    span.first = census->newest.number + 1;
  else if (is_current(census->newest, now))
    return nothing_new; /* stragglers, born during the last read */
  return (struct sighting){{true, span.last, census->last_read},
                           numbers_handed_out(&census->roster, span)};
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
                        nanoseconds now, struct sighting *frontier) {
  const struct roster *roster = &census->roster;
  int status = !census->must_dump && gets_are_cheaper(survey) ? 0 : UNPROVEN;

  *frontier = (struct sighting){.newest = census->newest};
  if (status == 0 && !survey->anchored) {
    if (!census->newest.is_set)
      survey->newest = roster->entries.items[roster->sorted - 1].id.number;
    status = scout(survey);
    *frontier = find_newest(census, now);
  }
  if (status == 0)
    status = read_by_number(survey);
  return status == UNPROVEN ? read_by_dump(survey) : status;
}

/* Gives how many IDs were created. */
static uint32_t move_landmarks(struct census *census, struct sighting frontier,
                               const struct survey *survey, nanoseconds now) {
  struct sighting latest = find_newest(census, now);

  /* What the scout found may have gone again. */
  if (frontier.created && (!latest.created || is_above(frontier.newest.number,
                                                       latest.newest.number)))
    latest = frontier;
  census->newest = latest.newest;
  census->frontier = frontier.newest;

  bool is_short = census->roster.entries.count < survey->table_size;
  census->short_reads = is_short ? census->short_reads + 1 : 0;
  if (census->short_reads == MAX_SHORT_READS) {
    census->frontier.is_set = false;
    census->short_reads = 0;
  }
  return latest.created;
}

int census_read(struct census *census, struct nldev *nldev,
                const struct device_info *device, nanoseconds now,
                struct census_result *result) {
  struct roster *roster = &census->roster;
  struct sighting frontier;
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

  if (roster->entries.count) {
    census->ever_numbered |= result->numbered;
    census->lacks_numbers = !result->numbered;
  }
  result->numbered = !census->lacks_numbers;
  census->has_history &= result->numbered;
  result->created = move_landmarks(census, frontier, &survey, now);
  census->has_history = result->numbered;
  census->last_read = now;
  census->must_dump = false;
  result->count = roster->entries.count;
  return 0;
}
