/* The few facts of storage that only the kernel's log has. Each comes from a
 * message whose words are the same from Linux 5.10 to the newest. */
#ifndef RDMA_CM_SESSIONS_KERNEL_LOG_H
#define RDMA_CM_SESSIONS_KERNEL_LOG_H

#include "base/map.h"
#include "rdma_cm/storage.h"

/* What has been logged of one block device since the last read. */
struct logged {
  bool has_failed_write;
  bool has_xfs_message;
  uint64_t unread_sectors[8]; /* where the first few reads that failed began */
  size_t unread_count;
};

/* Zeroed, it is not open yet. */
struct kernel_log {
  enum { LOG_UNOPENED, LOG_OPEN, LOG_UNREADABLE } status;
  int fd;
  int failure; /* a negative errno, if it is unreadable */

  /* Since the last read. */
  struct map devices; /* of struct logged, by the kernel's name */
  string_list denied_by;
  removal_list removals;
  bool has_gap; /* messages were overwritten before they were read */

  /* The kernel logs ten failed requests in five seconds, of all disks
   * together. Until this time, it may be leaving some out. */
  nanoseconds muted_until;
  nanoseconds window_start;
  unsigned window_errors;
  struct map unsent_pings; /* when each iSCSI session last had one, by name */
  struct map undecided;    /* NVMe controllers that may give up, by name */
};

/* The first call opens the log, and skips what is in it. */
void kernel_log_read(struct kernel_log *log, nanoseconds now);
void kernel_log_clear(struct kernel_log *log);

/* NULL if nothing has been. */
const struct logged *kernel_log_find(const struct kernel_log *log,
                                     const char *device);

/* Whether that iSCSI session has lately been unable to send its pings. */
bool kernel_log_has_unsent_pings(const struct kernel_log *log,
                                 const char *session);

#endif
