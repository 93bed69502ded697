/* Asks every source, and follows what they say from read to read. */
#ifndef RDMA_CM_TRACK_H
#define RDMA_CM_TRACK_H

#include "rdma_cm/settings.h"
#include "rdma_cm/snapshot.h"

#include <stdatomic.h>

struct tracker;

/* Borrows `settings` and `cancelled` for life. */
struct tracker *tracker_new(const struct settings *settings,
                            const atomic_bool *cancelled);
void tracker_free(struct tracker *tracker);

/* Never fails as a whole: failures are in the snapshot. */
const struct snapshot *tracker_read(struct tracker *tracker, nanoseconds now,
                                    bool want_cgroups);

/* From any thread, once `cancelled` is set: ends a request to the kernel. */
void tracker_cancel(struct tracker *tracker);

#endif
