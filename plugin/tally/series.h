/* Which series are sent, and when a subject ends. */
#ifndef RDMA_CM_TALLY_SERIES_H
#define RDMA_CM_TALLY_SERIES_H

#include "subjects.h"

struct dispatch {
  const struct value_sink *sink;
  nanoseconds now;
  nanoseconds forget_after;
  bool has_sums;
  bool has_history; /* else no ID has an age, and none opens or closes */
};

void send_subjects(subject_list *subjects, const struct dispatch *dispatch);

#endif
