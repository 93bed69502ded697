/* --health, which answers as a monitoring plugin does. */
#ifndef RDMA_CMSTAT_HEALTH_H
#define RDMA_CMSTAT_HEALTH_H

#include <stdbool.h>

/* From now on, any failure is told as UNKNOWN. */
void fail_as_unknown(bool json);

#endif
