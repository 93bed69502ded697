/* One read in progress, and the means that both ways of reading share. */
#ifndef RDMA_CM_CENSUS_SURVEY_H
#define RDMA_CM_CENSUS_SURVEY_H

#include "numbering.h"
#include "ranges.h"

/* A way of reading gives one of these, or a negative errno. */
enum { PROVEN = 0, UNPROVEN = 1, UNNUMBERED = 2 };

struct survey {
  struct nldev *nldev;
  const struct device_info *device;
  struct roster *roster;
  struct resource_totals *totals;

  /* If anchored, every ID that the roster lacks is numbered above `frontier`.
   * `newest` is where new IDs were last seen, or a guess. */
  bool anchored;
  uint32_t frontier;
  uint32_t newest;

  uint64_t table_size; /* the kernel's latest count */
  uint64_t gets;       /* made so far */
  range_set unviewed;  /* numbers that may hold an ID that we have not seen */

  /* Gets that wait to be sent, and the roster's entry for each. */
  struct query queries[NLDEV_BATCH];
  size_t entries[NLDEV_BATCH];
  size_t queued;
  uint32_t likely_port;

  /* IDs that gets have added to the roster in this pass. */
  size_t found;
  uint32_t first_found;
  uint32_t last_found;
};

/* Has the kernel count the table, which begins a pass. */
int survey_count(struct survey *survey);

/* These queue a get. One that only a dump can answer joins `unviewed`. */
int survey_confirm(struct survey *survey, size_t entry);
int survey_probe(struct survey *survey, uint32_t unlisted_number);
int survey_flush(struct survey *survey);

/* What a plain dump of `rows` costs, in gets. */
uint64_t dump_cost(uint64_t rows);

/* Probes above `newest`, to find new IDs before the table is counted. */
int scout(struct survey *survey);

int read_by_number(struct survey *survey);
int read_by_dump(struct survey *survey);
int read_unnumbered(struct survey *survey);

#endif
