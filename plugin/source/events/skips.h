/* How many calls of the tracepoints no copy of the BPF program has taken. */
#ifndef RDMA_CM_EVENTS_SKIPS_H
#define RDMA_CM_EVENTS_SKIPS_H

#include <stdint.h>

/* Totals, which wrap. They must be read in this order, or a loss that falls
 * between two of them is never counted. */
struct skips {
  uint32_t stood_in;
  uint32_t missed_by_last;
  uint32_t missed_by_first;
};

struct untaken {
  uint32_t total;
  uint32_t missed_by_last;
};

/* A call that the first copy missed and no stand-in took may still be on its
 * way to one. It is lost only if the last copy has missed it too. */
static inline void untaken_update(struct untaken *untaken,
                                  const struct skips *skips) {
  uint32_t at_most = skips->missed_by_last - untaken->missed_by_last;
  uint32_t open = skips->missed_by_first - skips->stood_in - untaken->total;

  if ((int32_t)open > 0)
    untaken->total += open < at_most ? open : at_most;
  untaken->missed_by_last = skips->missed_by_last;
}

#endif
