/* Rows as a table, or as JSON. */
#ifndef RDMA_CMSTAT_PRINT_H
#define RDMA_CMSTAT_PRINT_H

#include "arguments.h"
#include "json.h"

void print_listing(const row_list *rows, const struct snapshot *snapshot,
                   const struct arguments *arguments);

/* Its parts. */
void print_table(const row_list *rows, const struct arguments *arguments);
void write_host(struct json *json, const struct reading *reading);
void write_rows(struct json *json, const row_list *rows,
                const struct arguments *arguments);

/* For rows that come one by one, and so cannot be measured first. */
void print_stream_heading(const struct arguments *arguments);
void print_stream_row(const struct row *row, const struct arguments *arguments);

#endif
