/* Carries what is known of each ID from one reading of a device to the next. */
#ifndef RDMA_CM_INVENTORY_HISTORY_H
#define RDMA_CM_INVENTORY_HISTORY_H

#include "rdma_cm/inventory.h"
#include "rdma_cm/owners.h"

struct observation {
  struct id_reader *census;
  size_t id_count;
  const struct qp_reading *qps;
  struct owners *owners;
  nanoseconds now;
  nanoseconds stuck_after;
  bool is_baseline; /* nothing in it was seen to appear */
};

/* Gives 0, or -ENOMEM and leaves the device's last reading as it was. */
int history_update(struct device *device, const struct observation *seen);

#endif
