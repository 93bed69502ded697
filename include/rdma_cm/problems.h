/* What is wrong on the host. Data only. */
#ifndef RDMA_CM_PROBLEMS_H
#define RDMA_CM_PROBLEMS_H

#include "rdma_cm/array.h"
#include "rdma_cm/clock.h"

#include <stdbool.h>

/* A cause comes before the kinds that it can explain. */
enum problem_kind {
  PROBLEM_PORT_DOWN,
  PROBLEM_DEVICE_GONE,
  PROBLEM_SESSION_DOWN,
  PROBLEM_NO_PATH,
  PROBLEM_LISTENER_GONE,
  PROBLEM_UNMET,
  PROBLEM_CONNECTS_FAILING,
  PROBLEM_STUCK,
  PROBLEM_UNREADABLE,
  PROBLEM_RULES_BROKEN,
  PROBLEM_KIND_COUNT
};

/* Only an override can mute. */
enum severity {
  SEVERITY_MUTED,
  SEVERITY_WARNING,
  SEVERITY_FAILURE,
  SEVERITY_COUNT
};

enum impact { IMPACT_NONE, IMPACT_DEGRADED, IMPACT_STOPPED, IMPACT_COUNT };

enum cause {
  CAUSE_NONE,
  CAUSE_NO_ROUTE,
  CAUSE_PEER_ABSENT,
  CAUSE_NO_ANSWER,
  CAUSE_REFUSED,
  CAUSE_DROPS,
  CAUSE_REMOVED,
  CAUSE_COUNT
};

extern const char *const problem_kind_names[PROBLEM_KIND_COUNT];
extern const char *const severity_names[SEVERITY_COUNT];

/* The name of none is empty. */
extern const char *const impact_names[IMPACT_COUNT];
extern const char *const cause_names[CAUSE_COUNT];

/* All that a collectd notification holds. */
enum { SENTENCE_SIZE = 256, PROBLEM_ID_SIZE = 64 };

struct problem {
  enum problem_kind kind;
  enum severity severity;
  enum impact impact;
  enum cause cause;
  int64_t since; /* in Unix time; 0 if nothing was watching */
  char id[PROBLEM_ID_SIZE];
  char key[SENTENCE_SIZE];     /* tells it from the others of its kind */
  char message[SENTENCE_SIZE]; /* one sentence, safe to print */
  /* These may be empty, and hold names as they came. */
  char service[SENTENCE_SIZE]; /* the first, if it has several */
  char peer[SENTENCE_SIZE];
  char link[SENTENCE_SIZE]; /* DEVICE, or DEVICE/PORT */
  /* Each is sorted, and has no name twice. */
  string_list services;
  string_list sessions;
  string_list targets;
  string_list volumes;
  bool is_wrong; /* in the last read that could tell */
  bool is_open;  /* it has lasted, and has not yet stayed right */
};

/* That a problem has opened, or has closed. Each opening that is told is
 * followed by its closing, and both are bounded in rate. */
struct notice {
  struct problem problem; /* with words for its end, if it has closed */
  bool has_closed;
};

struct expectation_status {
  const char *name;
  bool is_known;
  bool is_unmet;
};

struct health_report {
  ARRAY(const struct problem *) problems; /* open or not; the gravest first */
  size_t open[PROBLEM_KIND_COUNT];
  ARRAY(struct notice) notices; /* from this read */
  ARRAY(struct expectation_status) expectations;
};

#endif
