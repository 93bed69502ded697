/* From what a read has seen to the rows that were asked for. */
#ifndef RDMA_CMSTAT_ROWS_H
#define RDMA_CMSTAT_ROWS_H

#include "arguments.h"

struct selected {
  row_list rows;
  struct map names_by_path; /* what the rows' session_names point into */
};

/* Fills a zeroed `selected`: filtered, grouped and sorted. Leaves out devices
 * whose read failed. */
void select_rows(struct selected *selected, const struct observation *seen,
                 const struct arguments *arguments);
void selected_clear(struct selected *selected);

#endif
