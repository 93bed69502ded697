/* Step 3: which IDs exist on the host, since when, and whose they are. */
#ifndef RDMA_CM_INVENTORY_H
#define RDMA_CM_INVENTORY_H

#include "rdma_cm/clock.h"
#include "rdma_cm/nldev.h"
#include "rdma_cm/selection.h"

/* How many reads a device's last good reading may stand in for. */
enum { MAX_STAND_INS = 3 };

/* A fault that comes and goes is one incident until this many good reads. */
enum { GOOD_READS_TO_RECOVER = 3 };

struct rule;

struct tracked_id {
  struct cm_id id;
  const struct process
      *process;            /* NULL for a module's ID or an unknown owner's */
  const struct rule *rule; /* classify's verdict; NULL if no rule matches */
  nanoseconds state_since;
  nanoseconds qp_down_since; /* while qp_down */
  uint8_t qp_state;          /* enum qp_state */
  uint8_t role;              /* enum role */
  uint8_t role_checks;
  bool qp_down;
  bool stuck;
  bool opened;     /* appeared with this reading */
  bool classified; /* cleared when anything that rules match has changed */
  bool is_bare_qp; /* no ID at all, but a QP that has none */
};

typedef ARRAY(struct tracked_id) tracked_list;

enum reading {
  READING_FRESH,
  READING_STAND_IN, /* the read failed; this is the last good one */
  READING_MISSING,  /* the read failed, and nothing may stand in */
  READING_GONE      /* shown once, for its closed IDs */
};

struct device {
  struct device_info info;
  enum reading reading;
  int error;        /* negative errno of a failed read */
  bool has_history; /* false on kernels that do not number their IDs */
  tracked_list ids;
  tracked_list bare_qps;
  int bare_qp_error; /* negative errno if that list is incomplete */
  struct resource_totals totals;
  /* Since the last good reading; empty unless fresh or gone. */
  tracked_list closed;
  uint32_t created;
};

/* Valid until the next read. */
struct snapshot {
  struct device **devices;
  size_t device_count;
  int list_error;        /* negative errno if the devices could not be listed */
  unsigned failed_reads; /* in this read */
  const struct device *newly_failed; /* the first whose incident begins */
  bool complete; /* no reading is missing, so sums are right */
};

struct inventory_options {
  const struct selection *devices; /* must outlive the inventory */
  nanoseconds stuck_after;
  enum qp_depth qps;
};

struct inventory;

/* Borrows `nldev` for life. */
struct inventory *inventory_new(struct nldev *nldev,
                                const struct inventory_options *options);
void inventory_free(struct inventory *inventory);

/* Never fails as a whole: failures are in the snapshot. */
struct snapshot inventory_read(struct inventory *inventory, nanoseconds now,
                               bool want_cgroups);

/* Describes a failure, a new one if it can. False if it has none. */
bool snapshot_failure(const struct snapshot *snapshot, struct error *error);

#endif
