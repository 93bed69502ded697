/* Asks every source. No later step reads the host. */
#ifndef RDMA_CM_COLLECT_H
#define RDMA_CM_COLLECT_H

#include "rdma_cm/reading.h"
#include "rdma_cm/settings.h"

#include <stdatomic.h>

struct collector;

/* Borrows `settings` and `cancelled` for life. */
struct collector *collector_new(const struct settings *settings,
                                const atomic_bool *cancelled);
void collector_free(struct collector *collector);

/* Never fails as a whole: failures are in the reading. */
const struct reading *collector_read(struct collector *collector,
                                     nanoseconds now, struct wants wants);

/* With ReportEvents: returns when there may be events to read, after
 * `timeout_ms`, or on a signal. */
void collector_wait(struct collector *collector, int timeout_ms);

/* From any thread, once `cancelled` is set: ends a request to the kernel. */
void collector_cancel(struct collector *collector);

#endif
