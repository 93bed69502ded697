/* Shares a bounded number of subjects among processes, cgroups or peers. */
#ifndef RDMA_CM_TALLY_CAPS_H
#define RDMA_CM_TALLY_CAPS_H

#include "subjects.h"

/* Claims with one name are added together. */
struct claim {
  struct name name;
  size_t ids;              /* with none, the claim is passed over */
  struct subject *subject; /* the outcome */
};

typedef ARRAY(struct claim) claim_list;

struct cap {
  enum subject_kind kind;
  const char *prefix;
  size_t places;
};

/* Gives each claim its own subject, or PREFIX-other. Gives 0 or -ENOMEM. */
int settle_claims(subject_list *subjects, struct cap cap,
                  const claim_list *claims);

#endif
