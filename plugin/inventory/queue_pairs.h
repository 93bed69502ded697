/* The QPs of a device's IDs, and those that have no ID. */
#ifndef RDMA_CM_INVENTORY_QUEUE_PAIRS_H
#define RDMA_CM_INVENTORY_QUEUE_PAIRS_H

#include "rdma_cm/census.h"
#include "rdma_cm/inventory.h"

struct qp_status {
  uint8_t state; /* enum qp_state */
  uint8_t type;  /* the QP's own, which an ID's row does not give */
};

struct qp_reading {
  ARRAY(struct qp_status) of_id; /* in the order of the census */
  queue_pair_list bare;          /* by number; only with QPS_ALL */
  int bare_error;                /* negative errno if `bare` is incomplete */
};

/* Gives 0 or a negative errno. */
int read_queue_pairs(struct qp_reading *reading, enum qp_depth depth,
                     struct nldev *nldev, const struct device_info *device,
                     const struct census *census, size_t id_count);

#endif
