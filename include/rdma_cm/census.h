/* Step 2: the IDs of one device, exactly and cheaply.
 *
 * An ID that exists throughout a read is in the result once, as it was at some
 * moment of that read. docs/performance.md gives the argument. */
#ifndef RDMA_CM_CENSUS_H
#define RDMA_CM_CENSUS_H

#include "rdma_cm/clock.h"
#include "rdma_cm/nldev.h"

#include <errno.h>

/* The table changed too fast for any bounded number of tries. */
#define CENSUS_UNSETTLED (-ETOOMANYREFS)

struct census_result {
  size_t count;
  bool numbered;    /* else a plain dump, with no order and no promise */
  uint32_t created; /* IDs numbered since the last good read, seen or not */
  struct resource_totals totals;
};

struct census;

struct census *census_new(void);
void census_free(struct census *census);

/* Gives 0, CENSUS_UNSETTLED or another negative errno. */
int census_read(struct census *census, struct nldev *nldev,
                const struct device_info *device, nanoseconds now,
                struct census_result *result);

/* Has the next read fetch every row, and recall none. */
void census_refetch(struct census *census);

/* The IDs of a good read, by number. Valid until the next read. */
const struct cm_id *census_id(const struct census *census, size_t index);

#endif
