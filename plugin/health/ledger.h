/* The problems that are open or may soon be, and when each opens and closes.
 * One that a read neither reports nor doubts is right in that read. */
#ifndef RDMA_CM_HEALTH_LEDGER_H
#define RDMA_CM_HEALTH_LEDGER_H

#include "sentence.h"

#include "rdma_cm/map.h"

struct entry {
  struct problem problem;
  char ending[SENTENCE_SIZE]; /* to be said when it closes */

  /* Set by the check of its kind. */
  bool may_flap;   /* several short spells add up to one problem */
  bool has_lasted; /* the check did the waiting, to open and to close */
  bool is_held;    /* it does not close in this read */
  bool is_excused; /* its time of being wrong has not begun */
  bool outlived_its_device; /* for ports */
  bool has_given_up;        /* for sessions: one ended without a recovery */
  struct failures failures; /* for sessions, by events */
  uint64_t refusals;        /* for sessions, by the ports' counters */
  bool was_answered;        /* likewise: a request was accepted */

  enum { FOUND_RIGHT, FOUND_WRONG, IN_DOUBT } finding;
  unsigned spells;
  nanoseconds first_wrong;
  nanoseconds changed_at; /* when it last turned wrong, or right */
  bool has_closed;
  bool is_told;
};

/* Zeroed, it is empty. */
struct ledger {
  struct map entries;
  nanoseconds last_read;
};

/* ProblemAfter is often a whole number of intervals, and reads are never quite
 * on time. Without some slack, which read it is would be a matter of chance. */
static inline bool is_as_long(nanoseconds elapsed, nanoseconds after) {
  return elapsed >= after - after / 100;
}

struct entry *ledger_find(const struct ledger *ledger, enum problem_kind kind,
                          const char *key);

/* Says that it is wrong in this read, and gives its entry with no words yet.
 * NULL if out of memory. */
struct entry *ledger_report(struct ledger *ledger, enum problem_kind kind,
                            const char *key, enum severity severity);

/* This read cannot tell, so unless it is reported it stays as it is. Takes
 * NULL. */
void ledger_doubt(struct entry *entry);
void ledger_doubt_kind(struct ledger *ledger, enum problem_kind kind);

/* Drops what the last read closed. */
void ledger_begin_read(struct ledger *ledger);

/* Opens what has been wrong for `after`, and closes what has been right. */
void ledger_end_read(struct ledger *ledger, nanoseconds now, nanoseconds after);

#endif
