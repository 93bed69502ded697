/* A thread of the plugin's own, to read on.
 *
 * collectd joins its read threads before it tells plugins to shut down, so a
 * long read on one of those could not be cut short. */
#ifndef RDMA_CM_COLLECTD_WORKER_H
#define RDMA_CM_COLLECTD_WORKER_H

#include <stdbool.h>

struct worker;

/* NULL, with errno set, on failure. */
struct worker *worker_start(void (*job)(void *context), void *context);

/* Runs the job, unless it is still running, and waits a second at most. */
void worker_run(struct worker *worker);

/* False if the job did not end in time; then its context must be left alone. */
bool worker_stop(struct worker *worker);

#endif
