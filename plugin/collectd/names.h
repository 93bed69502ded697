/* collectd's names for metrics: HOST/rdma_cm-SUBJECT/TYPE-INSTANCE. Each part
 * is at most 63 bytes of A-Z a-z 0-9 _ -, since receivers before collectd 5.6
 * drop a packet from a longer name on, and others have their own forbidden
 * bytes. */
#ifndef RDMA_CM_COLLECTD_NAMES_H
#define RDMA_CM_COLLECTD_NAMES_H

#include "rdma_cm/metrics.h"
#include "rdma_cm/problems.h"

enum { NAME_SIZE = 64 };

/* A subject_namer. Unlike other names, those of two devices do not coincide. */
void name_subject(const struct subject *subject, char name[LABEL_SIZE]);

struct value {
  const char *type; /* of the stock types.db */
  char instance[NAME_SIZE];
  bool is_counter;
  double gauge;
  uint64_t counter;
};

void value_of_metric(const struct metric *metric, struct value *value);

#endif
