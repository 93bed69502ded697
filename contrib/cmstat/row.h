/* One line of the listing. */
#ifndef RDMA_CMSTAT_ROW_H
#define RDMA_CMSTAT_ROW_H

#include "rdma_cm/pipeline.h"

struct row {
  struct candidate facts;
  const struct verdict *verdict;
  const struct device *device;
  const struct tracked_id *tracked; /* NULL for a QP without an ID */
  uint8_t qp_state;                 /* enum qp_state */
};

typedef ARRAY(struct row) row_list;

#endif
