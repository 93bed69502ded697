/* Where the kernel's cyclic numbering of a device's IDs stands. */
#ifndef RDMA_CM_CENSUS_NUMBERING_H
#define RDMA_CM_CENSUS_NUMBERING_H

#include "roster.h"

#include "rdma_cm/clock.h"

/* Numbers wrap, so "above" means "less than this far ahead". */
#define HALF_LAP UINT32_C(0x80000000)

/* The number of an ID that was seen to be new. The highest number in the table
 * would not do: after a wrap it can be a whole lap old. */
struct landmark {
  bool is_set;
  uint32_t number;
  nanoseconds born_after;
};

struct numbering {
  struct landmark newest;
  struct landmark frontier; /* the newest from before the last good read */
  nanoseconds last_read;    /* when that began */
  unsigned short_reads; /* in a row, that gave fewer IDs than were counted */
};

struct sighting {
  struct landmark newest;
  uint32_t created; /* up to it, since the last good read */
};

bool landmark_is_current(struct landmark landmark, nanoseconds now);

/* The newest ID that has been seen, by this read so far or an earlier one. */
struct sighting numbering_sight(const struct numbering *numbering,
                                const struct roster *roster, nanoseconds now);

/* After a good read. `before_proof` becomes the frontier: every older ID that
 * lasts is now in the roster. Gives how many IDs were created. */
uint32_t numbering_advance(struct numbering *numbering,
                           struct sighting before_proof,
                           const struct roster *roster, uint64_t table_size,
                           nanoseconds now);

#endif
