/* --health with --from: the problems of many hosts, folded by their ids. */
#ifndef RDMA_CMSTAT_SAVED_PROBLEMS_H
#define RDMA_CMSTAT_SAVED_PROBLEMS_H

#include "arguments.h"

/* Gives the exit status. */
int tell_saved_problems(const struct arguments *arguments);

#endif
