/* One line of any listing. */
#ifndef RDMA_CMSTAT_ROW_H
#define RDMA_CMSTAT_ROW_H

#include "rdma_cm/pipeline.h"

struct row {
  struct candidate facts;
  const struct verdict *verdict;
  const struct device *device; /* NULL for a session; may be for an outcome */
  nanoseconds now;

  /* What it shows: at most one of these. */
  const struct tracked_id *id;
  const struct tracked_qp *qp;
  const struct tracked_session *session;
  const struct outcome *outcome;

  /* An ID's sessions, joined by commas; or NULL. */
  const char *session_names;
  const char *targets;

  /* These add up when rows are grouped. */
  struct totals {
    uint64_t rows; /* 0 in the row of a service that has nothing */
    uint64_t ids;
    uint64_t pds;
    uint64_t qps;
    uint64_t mrs;
    uint64_t mr_bytes;
  } totals;
  size_t position; /* breaks ties */
};

typedef ARRAY(struct row) row_list;

#endif
