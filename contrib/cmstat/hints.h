/* Filters that nothing on this host could pass, which would look like a host
 * with no connections. They are no error, since hosts differ. */
#ifndef RDMA_CMSTAT_HINTS_H
#define RDMA_CMSTAT_HINTS_H

#include "arguments.h"

void hint_at_slips(const struct wanted *wanted, const struct snapshot *snapshot,
                   const struct rule_set *rules);

#endif
