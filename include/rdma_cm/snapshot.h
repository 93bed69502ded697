/* The host as one read found it, with what earlier reads add. Data only. No
 * later step changes it, and it is valid until the next read. */
#ifndef RDMA_CM_SNAPSHOT_H
#define RDMA_CM_SNAPSHOT_H

#include "rdma_cm/facts.h"

/* How many reads a device's last good reading may stand in for. */
enum { MAX_STAND_INS = 3 };

/* A fault that comes and goes is one incident until this many good reads. */
enum { GOOD_READS_TO_RECOVER = 3 };

enum { DEVICE_TITLE_SIZE = 2 * DEVICE_NAME_SIZE };

/* `session` is filled in from its IDs: its peer, its port and so on. */
struct tracked_session {
  struct session session;
  size_t ids;
  bool is_down;  /* as last known */
  bool is_known; /* its state was read this time */
  bool gave_up;  /* it was down, and has just been removed or stopped trying */
};

typedef ARRAY(struct tracked_session) session_list;

/* Sessions that share their module and addresses. The kernel does not say which
 * of them an ID carries. */
struct path {
  const struct tracked_session *sessions;
  size_t session_count;
  bool is_down; /* all of them are */
};

/* What an ID is waiting for, if it is not at rest. */
enum wait {
  WAIT_NONE,
  WAIT_NEXT_STATE,
  WAIT_ACCEPT, /* by this host's server */
  WAIT_ANSWER, /* from the peer */
  WAIT_QP,     /* for an RC QP to reach rts */
  WAIT_COUNT
};

struct tracked_id {
  struct cm_id id;
  const struct process *process; /* NULL for a module's, or if unknown */
  const struct path *path;       /* NULL if it carries no session */
  nanoseconds state_since;
  uint8_t qp_state; /* enum qp_state */
  uint8_t role;     /* enum role */
  uint8_t wait;     /* enum wait */
  bool is_stuck;    /* it has waited too long */
  bool is_up;
  bool opened; /* appeared with this reading */
};

typedef ARRAY(struct tracked_id) tracked_list;

struct tracked_qp {
  struct queue_pair qp;
  const struct process *process;
};

struct tracked_domain {
  struct protection_domain domain;
  const struct process *process;
};

/* How a fact that a source gives stands in this read. */
enum knowledge {
  NOT_THERE, /* or not asked for */
  KNOWN,
  UNREADABLE /* what is shown is the last that was known */
};

struct port {
  uint32_t number;
  size_t ids;
  size_t connected_ids;
  enum knowledge state;
  struct port_info info;
  bool is_down;   /* known, or last known, not to be active */
  bool is_in_use; /* it holds IDs, or did when it was last active */
  enum knowledge messages;
  const struct cm_messages *new_messages; /* since the last read, or NULL */
};

enum reading {
  READING_FRESH,
  READING_STAND_IN, /* the read failed; this is the last good one */
  READING_MISSING,  /* the read failed, and nothing may stand in */
  READING_GONE      /* shown once, for its closed IDs */
};

struct device {
  struct device_info info;
  const char *netns; /* NULL in our own network namespace */
  /* Its name; or NAME@NETNS, where another device has that name too. */
  char title[DEVICE_TITLE_SIZE];
  enum reading reading;
  bool has_vanished; /* it is gone, and not just left out under a new name */
  int error;         /* negative errno of a failed read */
  bool has_history;  /* false on kernels that do not number their IDs */
  struct resource_totals totals;
  ARRAY(struct port) ports;
  tracked_list ids;
  ARRAY(struct tracked_qp) bare_qps; /* those without an ID, if asked for */
  int bare_qp_error;                 /* negative errno if it is incomplete */
  ARRAY(struct tracked_domain) domains;
  /* Since the last good reading; empty unless fresh or gone. */
  tracked_list closed;
  uint64_t created;
};

/* NULL for PORT_ANY. */
static inline const struct port *device_port(const struct device *device,
                                             uint32_t number) {
  uint32_t index = number - device->info.first_port;
  return index < device->ports.count ? &device->ports.items[index] : NULL;
}

/* Sources whose failure costs only their own values. */
enum source {
  SOURCE_NAMESPACES,
  SOURCE_PORTS,
  SOURCE_MESSAGES,
  SOURCE_SESSIONS,
  SOURCE_VERBS,
  SOURCE_EVENTS,
  SOURCE_COUNT
};

struct snapshot {
  nanoseconds time;
  const struct device *const *devices;
  size_t device_count;
  bool complete; /* no reading is missing, so sums are right */

  bool list_failed;
  unsigned failed_reads;
  const char *failure; /* of one of them, a new one if there is one; or NULL */
  bool failure_is_new; /* its device had been well */
  const char *faults[SOURCE_COUNT]; /* NULL for a source that is well */

  session_list sessions;
  session_list removed_sessions; /* since the last read */

  struct {
    const struct outcome *items;
    size_t count;
  } outcomes; /* since the last read */
  uint64_t lost_events;
  bool is_tracing;
};

#endif
