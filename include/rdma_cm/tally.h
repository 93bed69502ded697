/* Step 5: counts by subject, and which series exist. */
#ifndef RDMA_CM_TALLY_H
#define RDMA_CM_TALLY_H

#include "rdma_cm/rules.h"

/* Receivers before collectd 5.6 drop a packet from a longer name on. */
enum { NAME_SIZE = 64 };

/* HOST/rdma_cm-SUBJECT/TYPE-INSTANCE. The strings last for the call. */
struct value {
  const char *subject;
  const char *type;
  const char *instance;
  bool is_counter;
  double gauge;
  uint64_t counter;
};

struct value_sink {
  void (*send)(const struct value *value, void *context);
  void *context;
};

typedef ARRAY(char *) string_list;

struct tally_options {
  string_list always_report;
  regex_t *cgroup_name; /* or NULL; has a group */
  nanoseconds forget_after;
  size_t max_processes;
  size_t max_peers;
  bool report_ports;
  bool report_owners;
  bool report_qps;
};

struct tally;

/* Borrows `options` for life. */
struct tally *tally_new(const struct tally_options *options);
void tally_free(struct tally *tally);

/* Counts a classified snapshot and sends its values. Gives 0, or -ENOMEM with
 * nothing sent. */
int tally_report(struct tally *tally, const struct snapshot *snapshot,
                 const rule_list *rules, nanoseconds now,
                 const struct value_sink *sink);

#endif
