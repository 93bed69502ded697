/* Which columns are shown, counted by and sorted by. */
#ifndef RDMA_CMSTAT_LAYOUT_H
#define RDMA_CMSTAT_LAYOUT_H

#include "arguments.h"

/* As they were given, or NULL. */
struct layout {
  const char *output;
  const char *group_by;
  const char *sort;
  bool summary;
  bool explain;
};

/* Sets `columns`, `grouping` and `order`. Exits for a wrong call. */
void lay_out(struct arguments *arguments, const struct layout *layout);

#endif
