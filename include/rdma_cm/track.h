/* Follows what the sources say from read to read. It does no I/O, so a test can
 * hand it any history. */
#ifndef RDMA_CM_TRACK_H
#define RDMA_CM_TRACK_H

#include "rdma_cm/settings.h"
#include "rdma_cm/snapshot.h"

struct tracker;

/* Borrows `settings` for life. */
struct tracker *tracker_new(const struct settings *settings);
void tracker_free(struct tracker *tracker);

/* Never fails as a whole: failures are in the snapshot. */
const struct snapshot *tracker_take(struct tracker *tracker,
                                    const struct reading *reading);

#endif
