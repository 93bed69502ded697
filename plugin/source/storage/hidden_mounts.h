/* File systems that only another mount namespace has mounted, such as a
 * container's. The table gets one mount of each, by the path that leads to it
 * from here: /proc/PID/root/POINT. */
#ifndef RDMA_CM_SESSIONS_HIDDEN_MOUNTS_H
#define RDMA_CM_SESSIONS_HIDDEN_MOUNTS_H

#include "mount_table.h"

#include "base/clock.h"

/* Zeroed, it is empty. */
struct hidden_mounts {
  struct map by_device;
  bool has_failed; /* the last read has */
};

/* Call it in each read, for each file system that the kernel has. */
void hidden_mounts_expect(struct hidden_mounts *hidden,
                          const struct mount_table *table, dev_t device);

/* Searches for those that `table` lacks, and gives it what has been found.
 * Gives 0 or a negative errno. */
int hidden_mounts_update(struct hidden_mounts *hidden,
                         struct mount_table *table, nanoseconds now);
void hidden_mounts_clear(struct hidden_mounts *hidden);

#endif
