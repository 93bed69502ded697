/* Which openings and closings are told, so that their rate has a bound. */
#ifndef RDMA_CM_HEALTH_NOTICES_H
#define RDMA_CM_HEALTH_NOTICES_H

#include "ledger.h"

/* Each kind has its own, so that no storm of warnings can silence a failure.
 * Zeroed, it is whole. */
struct allowance {
  nanoseconds whole_at; /* when all that has been spent is earned again */
  bool told_of_excess;
  enum severity severity_of_excess;
};

/* What does not fit, in the allowance or in memory, is told later if it is
 * still open then. */
void notices_write(struct allowance allowances[PROBLEM_KIND_COUNT],
                   const struct ledger *ledger, nanoseconds now,
                   struct health_report *report);

#endif
