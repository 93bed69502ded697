/* Reading at linear cost: a get for each known ID, and probes for new ones.
 *
 * The kernel numbers IDs cyclically, so distances here are taken upwards from
 * an origin, in wrapping arithmetic. */
#include "survey.h"

enum {
  FIRST_WINDOW = NLDEV_BATCH,
  SCOUT_WINDOW = 4 * NLDEV_BATCH,
  WINDOW_GROWTH = 4,
  MAX_PASSES = 3,
};

struct scan {
  uint32_t origin;
  uint32_t last_id; /* the distance to the highest ID known */
  uint32_t reach;   /* every number up to here has been viewed in this read */
  bool saw_birth;   /* of an ID whose number was free earlier in this read */
};

/* Gets are waste past the cost of a dump, or once an answer needs one. */
static bool should_give_up(const struct survey *survey) {
  return survey->unviewed.count ||
         survey->gets > dump_cost(survey->roster->entries.count);
}

static int probe_batch(struct survey *survey, struct scan *scan,
                       uint32_t *distance) {
  survey->found = 0;
  for (size_t queued = 0; queued < NLDEV_BATCH;) {
    uint32_t number = scan->origin + ++*distance;
    if (roster_find(survey->roster, number) != NOT_LISTED)
      continue;
    int status = survey_probe(survey, number);
    if (status)
      return status;
    queued++;
  }

  if (survey->found) {
    uint32_t last = survey->last_found - scan->origin;
    scan->saw_birth |= survey->first_found - scan->origin <= scan->reach;
    scan->last_id = last > scan->last_id ? last : scan->last_id;
  }
  return 0;
}

/* Probes unlisted numbers from past `distance` until `window` numbers above the
 * highest ID are free. Adds what it finds to `found`. */
static int probe_upwards(struct survey *survey, struct scan *scan,
                         uint32_t distance, uint64_t window, size_t *found) {
  int status = 0;

  while (status == 0 && distance < scan->last_id + window && !scan->saw_birth) {
    status = should_give_up(survey) || distance >= HALF_LAP
                 ? UNPROVEN
                 : probe_batch(survey, scan, &distance);
    if (status == 0)
      *found += survey->found;
  }
  if (distance > scan->reach)
    scan->reach = distance;
  roster_settle(survey->roster);
  return status == 0 && survey->unviewed.count ? UNPROVEN : status;
}

int scout(struct survey *survey) {
  struct scan scan = {.origin = survey->newest};
  size_t found = 0;
  int status = probe_upwards(survey, &scan, 0, SCOUT_WINDOW, &found);
  survey->newest += scan.last_id;
  return status;
}

/* An ID that goes between the count and its get spoils the count. Those are
 * mostly the youngest or the oldest, so the gets start from both ends. */
static int confirm_all(struct survey *survey) {
  const struct roster *roster = survey->roster;
  size_t low = 0;
  size_t high = roster->sorted;
  int status = 0;

  for (size_t i = 0; low < high && status == 0; i++) {
    size_t index = i / NLDEV_BATCH % 2 ? low++ : --high;
    if (roster->entries.items[index].last_seen != roster->pass)
      status = survey_confirm(survey, index);
  }
  if (status == 0)
    status = survey_flush(survey);
  roster_settle(survey->roster);
  return status == 0 && survey->unviewed.count ? UNPROVEN : status;
}

/* With no frontier, the only proof is that as many IDs were seen on both sides
 * of the count as it counted. */
static int read_unanchored(struct survey *survey) {
  for (int pass = 1;; pass++) {
    int status = survey_count(survey);
    if (status == 0)
      status = confirm_all(survey);
    if (status || roster_survivors(survey->roster) == survey->table_size)
      return status;

    uint64_t known = survey->roster->entries.count;
    if (pass == MAX_PASSES || survey->gets + known > dump_cost(known))
      return UNPROVEN;
    status = scout(survey);
    if (status)
      return status;
  }
}

/* An ID born during this read is above every ID older than the read, so once
 * the scan has met one it has seen them all. It has certainly met one, or else
 * seen all that were counted, when it has seen as many IDs as were counted. */
static int anchored_pass(struct survey *survey, struct scan *scan,
                         uint64_t widest_window) {
  size_t seen = 0;

  int status = survey_count(survey);
  if (status == 0)
    status = probe_upwards(survey, scan, scan->reach ? scan->last_id : 0,
                           FIRST_WINDOW, &seen);
  if (status == 0)
    status = confirm_all(survey);
  if (status)
    return status;

  seen += roster_survivors(survey->roster);
  for (uint64_t window = FIRST_WINDOW;
       seen < survey->table_size && !scan->saw_birth; window *= WINDOW_GROWTH) {
    if (window > widest_window)
      return UNPROVEN;
    status = probe_upwards(survey, scan, scan->last_id, window, &seen);
    if (status)
      return status;
  }
  return PROVEN;
}

static int read_anchored(struct survey *survey) {
  struct scan scan = {.origin = survey->frontier,
                      .last_id = survey->newest - survey->frontier};
  uint64_t known = survey->roster->entries.count;
  uint64_t widest_window = known / 2;

  for (int pass = 1;; pass++, widest_window *= WINDOW_GROWTH) {
    int status = anchored_pass(survey, &scan, widest_window);
    if (status != UNPROVEN || pass == MAX_PASSES || should_give_up(survey) ||
        survey->gets + known > dump_cost(known))
      return status;
  }
}

int read_by_number(struct survey *survey) {
  return survey->anchored ? read_anchored(survey) : read_unanchored(survey);
}
