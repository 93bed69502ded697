/* One line of the listing. */
#ifndef RDMA_CMSTAT_ROW_H
#define RDMA_CMSTAT_ROW_H

#include "rdma_cm/rules.h"

struct row {
  const struct device *device;
  const struct tracked_id *tracked;
  struct port_info port;
};

typedef ARRAY(struct row) row_list;

#endif
