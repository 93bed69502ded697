/* Filters that nothing on this host could pass, which would look like a host
 * with no connections. They are no error, since hosts differ. */
#ifndef RDMA_CMSTAT_HINTS_H
#define RDMA_CMSTAT_HINTS_H

#include "arguments.h"

void give_hints(const struct arguments *arguments,
                const struct observation *seen);

#endif
