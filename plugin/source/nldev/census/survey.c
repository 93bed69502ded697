#include "survey.h"

#include <errno.h>
#include <string.h>

/* Fitted to `make bench`: a row costs half a get, and each reply of some 100
 * rows walks the table from its start, at 35 rows to a get. */
uint64_t dump_cost(uint64_t rows) { return rows / 2 + rows * rows / 7000; }

int survey_count(struct survey *survey) {
  int status = nldev_get_totals(survey->nldev, survey->device, survey->totals);
  if (status)
    return status;

  survey->roster->pass++;
  survey->found = 0;
  for (size_t i = 0; i < survey->totals->count; i++) {
    const struct resource_total *total = &survey->totals->kinds[i];
    if (strcmp(total->kind, "cm_id") == 0) {
      survey->table_size = total->objects;
      return total->objects > UINT32_MAX ? -EBADMSG : 0;
    }
  }
  return -EOPNOTSUPP; /* before Linux 4.17 */
}

static int take_answer(struct survey *survey, const struct query *query,
                       size_t index, const struct cm_id *row) {
  struct roster *roster = survey->roster;
  struct entry *entry =
      index == NOT_LISTED ? NULL : &roster->entries.items[index];

  if (query->answer == ANSWER_ABSENT) {
    if (entry)
      entry->gone = true;
    return 0;
  }
  if (query->answer == ANSWER_FOUND) {
    if (!entry) {
      if (survey->found++ == 0)
        survey->first_found = row->number;
      survey->last_found = row->number;
      survey->likely_port = row->port;
    }
    return roster_record(roster, index, row);
  }
  /* A wildcard listener listens until it goes: that it exists is enough. */
  if (entry && entry->id.port == PORT_ANY && entry->id.state == CM_LISTEN) {
    if (entry->last_seen == EARLIER_READ)
      entry->id.thread = 0; /* it may have exited since */
    entry->last_seen = roster->pass;
    return 0;
  }
  return ranges_add(&survey->unviewed,
                    (struct range){query->number, query->number});
}

int survey_flush(struct survey *survey) {
  struct cm_id rows[NLDEV_BATCH];
  size_t count = survey->queued;

  survey->queued = 0;
  survey->gets += count;
  int status = nldev_get_ids(survey->nldev, survey->device, survey->queries,
                             count, rows);
  for (size_t i = 0; i < count && status == 0; i++)
    status =
        take_answer(survey, &survey->queries[i], survey->entries[i], &rows[i]);
  return status;
}

static int enqueue(struct survey *survey, uint32_t number, uint32_t port,
                   size_t entry) {
  survey->queries[survey->queued] =
      (struct query){.number = number, .port = port};
  survey->entries[survey->queued++] = entry;
  return survey->queued == NLDEV_BATCH ? survey_flush(survey) : 0;
}

int survey_confirm(struct survey *survey, size_t entry) {
  const struct cm_id *id = &survey->roster->entries.items[entry].id;
  return enqueue(survey, id->number, id->port, entry);
}

int survey_probe(struct survey *survey, uint32_t unlisted_number) {
  uint32_t port = survey->likely_port;
  return enqueue(survey, unlisted_number,
                 port == PORT_ANY ? survey->device->first_port : port,
                 NOT_LISTED);
}
