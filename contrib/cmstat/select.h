/* From a report to the rows that were asked for. */
#ifndef RDMA_CMSTAT_SELECT_H
#define RDMA_CMSTAT_SELECT_H

#include "arguments.h"

/* Sorted by link, then addresses. Leaves out devices whose read failed. */
void select_rows(row_list *rows, const struct observation *seen,
                 const struct filter *filter);

#endif
