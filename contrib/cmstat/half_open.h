/* --half-open: connections that only one of their ends has. */
#ifndef RDMA_CMSTAT_HALF_OPEN_H
#define RDMA_CMSTAT_HALF_OPEN_H

#include "row.h"

/* Those of all files. Zeroed, it is empty. */
struct connections {
  struct map ends;
  struct map addresses; /* of the hosts all of whose IDs are here */
};

/* `text` may be NULL. */
void connections_add_address(struct connections *all, const char *text);
void connections_add(struct connections *all, const struct cm_id *id,
                     bool has_all_of_its_host);
void connections_clear(struct connections *all);

void keep_half_open(row_list *rows, const struct connections *all);

#endif
