/* Whether each ID is up, waiting or stuck, by all that the read has learnt. */
#ifndef RDMA_CM_TRACK_STATUS_H
#define RDMA_CM_TRACK_STATUS_H

#include "watched.h"

#include "rdma_cm/events.h"

/* After its ports and its IDs' paths are known. `events` may be NULL. */
void status_update(struct watched *watched, const struct events *events,
                   nanoseconds now, nanoseconds stuck_after);

#endif
