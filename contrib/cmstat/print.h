/* Tables and JSON. */
#ifndef RDMA_CMSTAT_PRINT_H
#define RDMA_CMSTAT_PRINT_H

#include "arguments.h"

void print_rows(const row_list *rows, const struct arguments *arguments,
                nanoseconds now);

/* Reorders the rows. */
void print_summary(row_list *rows, const struct arguments *arguments);

#endif
