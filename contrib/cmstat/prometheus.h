/* Metrics in Prometheus's text format. */
#ifndef RDMA_CMSTAT_PROMETHEUS_H
#define RDMA_CMSTAT_PROMETHEUS_H

#include "rdma_cm/clock.h"
#include "rdma_cm/metrics.h"
#include "rdma_cm/problems.h"

#include <stdio.h>

/* Two names can be written alike, as the byte 0xff and the text \xff are. A
 * repeated series would spoil the whole file, so they are counted as one. */
subject_namer prometheus_name;

/* `read_time` is since 1970. */
void prometheus_write(FILE *stream, const metric_list *metrics,
                      const struct health_report *health,
                      nanoseconds read_time);

#endif
