/* From what a read has seen to the rows that were asked for. */
#ifndef RDMA_CMSTAT_ROWS_H
#define RDMA_CMSTAT_ROWS_H

#include "arguments.h"

struct selected {
  row_list rows;
  struct map names; /* struct storage_names, which the rows point to */
};

/* Fills a zeroed `selected`: filtered, grouped and sorted. Leaves out devices
 * whose read failed. */
void select_rows(struct selected *selected, const struct observation *seen,
                 const struct arguments *arguments);

/* Groups and sorts them, as was asked. */
void arrange_rows(row_list *rows, const struct arguments *arguments);
void selected_clear(struct selected *selected);

#endif
