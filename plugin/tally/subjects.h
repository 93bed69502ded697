/* The subjects that exist, and their counts in this read. */
#ifndef RDMA_CM_TALLY_SUBJECTS_H
#define RDMA_CM_TALLY_SUBJECTS_H

#include "names.h"

enum subject_kind {
  SUBJECT_PORT,
  SUBJECT_DEVICE,
  /* The rest are sums over devices. */
  SUBJECT_HOST,
  SUBJECT_SERVICE,
  SUBJECT_MODULE,
  SUBJECT_PROCESS,
  SUBJECT_CGROUP,
  SUBJECT_PEER,
};

/* The gauges of every subject but a device. */
enum gauge {
  GAUGE_TOTAL,
  GAUGE_STUCK,
  GAUGE_PEERS,
  GAUGE_STATES,
  GAUGE_SPACES = GAUGE_STATES + CM_STATE_COUNT,
  GAUGE_QP_STATES = GAUGE_SPACES + SPACE_COUNT,
  GAUGE_COUNT = GAUGE_QP_STATES + QP_STATE_COUNT
};

#define GAUGE_BIT(gauge) (UINT64_C(1) << (gauge))

struct resource_series {
  struct name instance;
  uint64_t objects;
};

struct subject {
  struct name name;
  enum subject_kind kind;
  bool holds_place; /* under a cap */
  uint64_t started; /* GAUGE_BITs */
  bool has_counters;
  uint64_t opened;
  uint64_t closed;
  uint64_t created;                        /* a device's */
  ARRAY(struct resource_series) resources; /* a device's */
  bool is_idle; /* it has been sent empty, since idle_since */
  nanoseconds idle_since;

  struct {
    uint32_t gauges[GAUGE_COUNT];
    size_t last_peer; /* the latest peer counted, from 1 */
    bool kept;        /* it lasts even if it is empty */
    bool withheld;
  } read;
};

typedef ARRAY(struct subject *) subject_list; /* by name */

struct subject *subjects_find(const subject_list *subjects,
                              const struct name *name);

/* Finds or adds. NULL if out of memory. */
struct subject *subjects_get(subject_list *subjects, enum subject_kind kind,
                             const struct name *name);

void subjects_remove(subject_list *subjects, struct subject *subject);
void subjects_begin_read(const subject_list *subjects);
void subjects_clear(subject_list *subjects);

#endif
