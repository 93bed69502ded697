/* One clock for each finding, and one rule for lasting, flapping and ending. */
#ifndef RDMA_CM_HEALTH_WAIT_H
#define RDMA_CM_HEALTH_WAIT_H

#include "findings.h"

/* An episode lasts until what it is about has been right for ProblemAfter. */
struct episode {
  nanoseconds began_at;   /* 0 outside one */
  nanoseconds changed_at; /* when it last turned wrong, or right */
  uint32_t spells;        /* of being wrong; it counts no further than a flap */
  bool is_wrong;
  bool is_open; /* it has lasted */
};

static inline struct episode episode_open_since(nanoseconds time) {
  return (struct episode){time, time, 1, .is_wrong = true, .is_open = true};
}

/* While it is wrong: the time from which it must last, to open. */
nanoseconds episode_counts_from(const struct episode *episode);

/* Takes one read, in which it is wrong or right. */
void episode_take(struct episode *episode, bool is_wrong, nanoseconds now,
                  nanoseconds after);

/* A finding, from read to read. */
struct entry {
  uint64_t key;
  struct finding finding; /* as last found; its failures are the episode's */
  enum { IS_RIGHT, IS_WRONG, IS_IN_DOUBT } verdict; /* of this read */
  struct episode episode;
  enum ending ending;
  char own_page[PROBLEM_ID_SIZE];
  char name[SENTENCE_SIZE]; /* for the OKAY */
  nanoseconds last_failure;
  unsigned reads_with_failures;

  /* Grouping sets these. */
  uint64_t page; /* the key of the one that it is on */
  bool is_taken_in;
  bool is_told;
  bool is_left_out; /* of its page's last notification, since it was right */
  enum { UNPLACED, BEING_PLACED, PLACED } stage;
};

struct findings {
  struct table entries;
  const struct settings *settings;
  nanoseconds now;
  nanoseconds last_read;
  bool is_short_of_memory;
};

extern const struct schema entry_schema;

void findings_begin_read(struct findings *findings, nanoseconds now);
void findings_end_read(struct findings *findings);

/* Whether it is more than a suspicion: a few failures, or a request that has
 * just come, are none of an operator's concern. */
bool entry_is_wrong(const struct findings *findings, const struct entry *entry);

/* Of one that is wrong. A flap does not count, or two that fail by turns would
 * notify at each turn. */
bool entry_has_relapsed(const struct findings *findings,
                        const struct entry *entry);

#endif
