/* Finds problems, and follows each from its opening to its close. */
#ifndef RDMA_CM_HEALTH_H
#define RDMA_CM_HEALTH_H

#include "rdma_cm/classify.h"

/* What the steps before have made of one read. */
struct observation {
  const struct snapshot *snapshot;
  const struct rule_set *rules;
  const struct verdicts *verdicts; /* NULL if memory ran out */
  const char *read_failure;        /* or NULL */
  const char *rules_failure;       /* or NULL */
};

struct health;

/* Borrows `settings` for life. */
struct health *health_new(const struct settings *settings);
void health_free(struct health *health);

/* Valid until the next call. If memory runs out, nothing closes. */
const struct health_report *health_check(struct health *health,
                                         const struct observation *seen);

#endif
