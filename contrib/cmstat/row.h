/* One line of any listing. */
#ifndef RDMA_CMSTAT_ROW_H
#define RDMA_CMSTAT_ROW_H

#include "rdma_cm/pipeline.h"

struct storage_names;

/* What came of asking one peer. */
struct ping {
  struct endpoint remote;
  struct endpoint local;       /* FAMILY_NONE leaves it to the route */
  char zone[NETDEV_NAME_SIZE]; /* of a link-local peer */
  char device[DEVICE_NAME_SIZE];
  uint32_t port;
  enum { PING_WAITING, PING_ANSWERED, PING_FAILED } status;
  enum cause cause;
  const char *obstacle; /* why it could not be asked, or NULL */
  nanoseconds time;
};

struct row {
  struct candidate facts;
  const struct verdict *verdict;
  const struct device *device; /* NULL for a session; may be for an outcome */
  nanoseconds now;

  /* What it shows: at most one of these. */
  const struct tracked_id *id;
  const struct tracked_qp *qp;
  const struct tracked_session *session;
  const struct tracked_volume *volume;
  const struct outcome *outcome;
  const struct ping *ping;
  const char *const *saved; /* by column; see is_as_saved */

  const struct tracked_path *path;   /* beside its session, if it has one */
  const struct storage_names *names; /* or NULL */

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
