/* Follows each ID through its events, and says when an attempt or a connection
 * has ended. Its memory is fixed. */
#ifndef RDMA_CM_EVENTS_ATTEMPTS_H
#define RDMA_CM_EVENTS_ATTEMPTS_H

#include "event.h"

#include "rdma_cm/facts.h"

enum { MAX_FOLLOWED_IDS = 6144 * 16 };

/* What an outcome adds to the facts in its event. */
struct ending {
  nanoseconds duration;
  bool has_duration;
  int32_t status;
  uint8_t kind;   /* enum outcome_kind */
  uint8_t reason; /* enum failure_reason */
};

/* One event can show that a connection was both made and closed. */
struct endings {
  size_t count;
  struct ending items[2];
};

struct attempts;

struct attempts *attempts_new(void);
void attempts_free(struct attempts *attempts);

struct endings attempts_judge(struct attempts *attempts,
                              const struct event *event);

/* Events were lost just now, so any open attempt may have ended unseen. */
void attempts_doubt(struct attempts *attempts);

/* Gives how many open attempts found no room since the last call. */
uint64_t attempts_take_overflow(struct attempts *attempts);

/* Sorted keys of IDs. */
typedef ARRAY(uint64_t) id_set;

/* The IDs whose attempts are open or have failed. Those destroyed since the
 * last call are included, as a listing made just before may still have them.
 * Gives 0, or -ENOMEM and an empty set. */
int attempts_list_unanswered(struct attempts *attempts, id_set *set);

bool id_set_has(const id_set *set, uint32_t device_index, uint32_t number);

#endif
