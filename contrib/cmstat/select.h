/* From a snapshot to the rows that were asked for. */
#ifndef RDMA_CMSTAT_SELECT_H
#define RDMA_CMSTAT_SELECT_H

#include "arguments.h"

/* Sorted by link, then addresses. Leaves out devices whose read failed. */
void select_rows(row_list *rows, const struct snapshot *snapshot,
                 const struct wanted *wanted);

/* Fills in each row's `port`. Gives 0 or a negative errno. */
int describe_ports(const row_list *rows, struct nldev *nldev);

#endif
