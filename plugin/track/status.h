/* Whether each ID is up, waiting or stuck, by all that the read has learnt. */
#ifndef RDMA_CM_TRACK_STATUS_H
#define RDMA_CM_TRACK_STATUS_H

#include "rdma_cm/snapshot.h"

/* After its IDs have been joined to their sessions. */
void status_update(const struct device *device, nanoseconds now,
                   nanoseconds stuck_after);

#endif
