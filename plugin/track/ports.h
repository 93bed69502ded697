/* The state, use and CM messages of a device's ports. */
#ifndef RDMA_CM_TRACK_PORTS_H
#define RDMA_CM_TRACK_PORTS_H

#include "watched.h"

/* Gives 0 or -ENOMEM. */
int ports_init(struct watched *watched);
void ports_clear(struct watched *watched);

/* Until they are read again, what was known of them is stale. */
void ports_begin_read(struct watched *watched);

/* After a good reading of the IDs, and before the next two. */
void ports_count_ids(struct watched *watched);

/* These give 0, or the negative errno of a port, which they name in `failed`.
 * The other ports are read all the same. */
int ports_read_states(struct watched *watched, struct nldev *nldev,
                      uint32_t *failed);
int ports_read_messages(struct watched *watched, nanoseconds now,
                        uint32_t *failed);

#endif
