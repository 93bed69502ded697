/* Rows as a table, or as JSON. */
#ifndef RDMA_CMSTAT_PRINT_H
#define RDMA_CMSTAT_PRINT_H

#include "arguments.h"

void print_listing(const row_list *rows, const struct snapshot *snapshot,
                   const struct arguments *arguments);

/* For rows that come one by one, and so cannot be measured first. */
void print_stream_heading(const struct arguments *arguments);
void print_stream_row(const struct row *row, const struct arguments *arguments);

#endif
