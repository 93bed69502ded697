/* Hands a read's values and notices to the daemon. */
#ifndef RDMA_CM_COLLECTD_DISPATCH_H
#define RDMA_CM_COLLECTD_DISPATCH_H

#include "daemon.h"

#include "rdma_cm/pipeline.h"

void dispatch_metrics(const metric_list *metrics, cdtime_t time);
void dispatch_notices(const struct health_report *health, cdtime_t time);

#endif
