/* Sorting rows, and counting them by columns. */
#ifndef RDMA_CMSTAT_ORDER_H
#define RDMA_CMSTAT_ORDER_H

#include "columns.h"

/* Zeroed, it leaves rows as they are. */
struct order {
  struct sort_key {
    const struct column *column;
    bool is_reversed;
  } keys[MAX_COLUMNS];
  size_t count;
};

/* Unless it has that column. */
void order_add(struct order *order, const struct column *column,
               bool is_reversed);

/* Rows that are equal stay in their order. */
void sort_rows(row_list *rows, struct order order);

/* Sorts them, and leaves one of each run of equal rows, with their totals. */
void group_rows(row_list *rows, struct order order);

#endif
