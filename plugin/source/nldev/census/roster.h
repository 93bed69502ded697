/* The IDs known on one device, and what this read has learnt of each. */
#ifndef RDMA_CM_CENSUS_ROSTER_H
#define RDMA_CM_CENSUS_ROSTER_H

#include "../requests.h"

/* A pass begins each time that the kernel counts the table. */
typedef uint8_t pass_number;
enum { EARLIER_READ = 0, BEFORE_FIRST_COUNT = 1 };

struct entry {
  struct cm_id id;
  pass_number first_seen;
  pass_number last_seen;
  bool is_new; /* its number was free in the last good read */
  bool gone;
};

/* Sorted by number up to `sorted`. The rest, and entries that are gone, wait
 * for roster_settle. */
struct roster {
  ARRAY(struct entry) entries;
  size_t sorted;
  pass_number pass;
};

#define NOT_LISTED SIZE_MAX

void roster_begin_read(struct roster *roster);

/* Undoes what matters of a failed read: the next must find new IDs itself. */
void roster_abandon_read(struct roster *roster);

/* The index of the first sorted entry whose number is not below `number`. */
size_t roster_lower_bound(const struct roster *roster, uint32_t number);

/* The index of the sorted entry with this number, or NOT_LISTED. */
size_t roster_find(const struct roster *roster, uint32_t number);

/* Records a row, given what roster_find gives for it. Gives 0 or -ENOMEM. */
int roster_record(struct roster *roster, size_t index, const struct cm_id *id);

void roster_settle(struct roster *roster);

/* How many were seen both before and after the latest count. */
size_t roster_survivors(const struct roster *roster);

#endif
