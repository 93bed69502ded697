/* --health, which answers as a monitoring plugin does. */
#ifndef RDMA_CMSTAT_HEALTH_H
#define RDMA_CMSTAT_HEALTH_H

#include "answer.h"
#include "arguments.h"

/* From now on, any failure is told as UNKNOWN. */
void fail_as_unknown(bool json);

/* Fills a zeroed answer, which borrows from the report. */
void judge_host(struct answer *answer, const struct report *report,
                const struct arguments *arguments);

#endif
