/* Chooses a way of reading, and keeps what the next read builds on. */
#include "rdma_cm/nldev.h"

#include "survey.h"

struct id_reader {
  struct roster roster;
  struct numbering numbering;
  bool has_history; /* the roster is that of a good read, with numbers */
  enum { NO_ROW_SEEN, ROWS_NUMBERED, ROWS_UNNUMBERED } kernel;
  bool must_dump;
};

struct id_reader *id_reader_new(void) {
  return calloc(1, sizeof(struct id_reader));
}

void id_reader_free(struct id_reader *reader) {
  if (reader)
    free(reader->roster.entries.items);
  free(reader);
}

const struct cm_id *id_reader_row(const struct id_reader *reader,
                                  size_t index) {
  return &reader->roster.entries.items[index].id;
}

void id_reader_want_threads(struct id_reader *reader) {
  reader->must_dump = true;
}

static bool gets_are_cheaper(const struct survey *survey) {
  uint64_t known = survey->roster->entries.count;
  /* The scan spans the births of two reads. */
  uint64_t probes =
      survey->anchored ? 2 * (uint64_t)(survey->newest - survey->frontier) : 0;
  return nldev_can_get(survey->device) && known + probes < dump_cost(known);
}

static int read_exactly(const struct id_reader *reader, struct survey *survey,
                        nanoseconds now, struct sighting *before_proof) {
  const struct roster *roster = &reader->roster;
  int status = !reader->must_dump && gets_are_cheaper(survey) ? 0 : UNPROVEN;

  *before_proof = (struct sighting){.newest = reader->numbering.newest};
  if (status == 0 && !survey->anchored) {
    if (!reader->numbering.newest.is_set)
      survey->newest = roster->entries.items[roster->sorted - 1].id.number;
    status = scout(survey);
    *before_proof = numbering_sight(&reader->numbering, roster, now);
  }
  if (status == 0)
    status = read_by_number(survey);
  return status == UNPROVEN ? read_by_dump(survey) : status;
}

static int read_any_kernel(struct id_reader *reader, struct survey *survey,
                           nanoseconds now, struct sighting *before_proof) {
  const struct roster *roster = &reader->roster;

  int status = read_exactly(reader, survey, now, before_proof);
  bool is_numbered = status != UNNUMBERED;
  if (!is_numbered)
    status = reader->kernel == ROWS_NUMBERED || roster->entries.count
                 ? -EBADMSG
                 : read_unnumbered(survey);
  if (status == 0 && roster->entries.count)
    reader->kernel = is_numbered ? ROWS_NUMBERED : ROWS_UNNUMBERED;
  return status;
}

int id_reader_read(struct id_reader *reader, struct nldev *nldev,
                   const struct device_info *device, nanoseconds now,
                   struct id_table *result) {
  struct numbering *numbering = &reader->numbering;
  struct roster *roster = &reader->roster;
  struct sighting before_proof;
  struct survey survey = {
      .nldev = nldev,
      .device = device,
      .roster = roster,
      .totals = &result->totals,
      .anchored = nldev_can_get(device) &&
                  landmark_is_current(numbering->frontier, now),
      .frontier = numbering->frontier.number,
      .newest = numbering->newest.number,
      .likely_port = device->first_port,
  };

  if (!reader->has_history)
    roster->entries.count = roster->sorted = 0;
  roster_begin_read(roster);
  int status = read_any_kernel(reader, &survey, now, &before_proof);
  free(survey.unviewed.items);
  if (status) {
    roster_abandon_read(roster);
    return status;
  }

  result->count = roster->entries.count;
  result->numbered = reader->kernel != ROWS_UNNUMBERED;
  result->created = 0;
  /* To a first read every ID is new, so it says nothing of the numbering. */
  if (reader->has_history && result->numbered)
    result->created = numbering_advance(numbering, before_proof, roster,
                                        survey.table_size, now);
  else
    *numbering = (struct numbering){.last_read = now};
  reader->has_history = result->numbered;
  reader->must_dump = false;
  return 0;
}
