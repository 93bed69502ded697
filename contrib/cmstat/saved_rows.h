/* A listing whose rows come from saved files. */
#ifndef RDMA_CMSTAT_SAVED_ROWS_H
#define RDMA_CMSTAT_SAVED_ROWS_H

#include "arguments.h"

/* Gives the exit status. */
int list_saved_rows(const struct arguments *arguments);

#endif
