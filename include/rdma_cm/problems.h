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
  PROBLEM_UNMET,
  PROBLEM_CONNECTS_FAILING,
  PROBLEM_STUCK,
  PROBLEM_UNREADABLE,
  PROBLEM_RULES_BROKEN,
  PROBLEM_KIND_COUNT
};

enum severity { SEVERITY_WARNING, SEVERITY_FAILURE, SEVERITY_COUNT };

extern const char *const problem_kind_names[PROBLEM_KIND_COUNT];
extern const char *const severity_names[SEVERITY_COUNT];

/* All that a collectd notification holds. */
enum { SENTENCE_SIZE = 256 };

struct problem {
  enum problem_kind kind;
  enum severity severity;
  char key[SENTENCE_SIZE];     /* tells it from the others of its kind */
  char message[SENTENCE_SIZE]; /* one sentence, safe to print */
  /* These may be empty, and hold names as they came. */
  char service[SENTENCE_SIZE]; /* the first, if it has several */
  char peer[SENTENCE_SIZE];
  char link[SENTENCE_SIZE]; /* DEVICE, or DEVICE/PORT */
  bool is_wrong;            /* in the last read that could tell */
  bool is_open;             /* it has lasted, and has not yet stayed right */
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
