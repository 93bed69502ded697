/* Counts one read by subject, and decides which series exist. */
#ifndef RDMA_CM_COUNT_H
#define RDMA_CM_COUNT_H

#include "rdma_cm/health.h"
#include "rdma_cm/metrics.h"

struct counter;

/* Borrows `settings` for life. `namer` may be NULL. */
struct counter *counter_new(const struct settings *settings,
                            subject_namer *namer);
void counter_free(struct counter *counter);

/* Gives 0, or -ENOMEM if only what every read sends could be counted. */
int counter_count(struct counter *counter, const struct observation *seen,
                  const struct health_report *health);

/* The values of the read just counted, valid until the next. Those that every
 * read sends come last. */
const metric_list *counter_metrics(struct counter *counter,
                                   nanoseconds read_time);

#endif
