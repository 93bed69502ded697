/* The NFS client's counters. Reading them sends no request. */
#ifndef RDMA_CM_SESSIONS_MOUNTSTATS_H
#define RDMA_CM_SESSIONS_MOUNTSTATS_H

#include "base/map.h"

#include <stdint.h>

enum transfer {
  TRANSFER_READ,
  TRANSFER_WRITE,
  TRANSFER_COMMIT,
  TRANSFER_COUNT
};

enum nfs_count {
  /* Of its transports, which other mounts may share. */
  NFS_RECONNECTS,
  NFS_SENDS,
  NFS_RECEIVES,
  /* Of what programs have asked of the mount, even if its cache answered. */
  NFS_CALLS,
  /* Of requests that have ended. All but the first leave out the lease's. */
  NFS_ENDED,
  NFS_ANSWER_BYTES,
  NFS_MILLISECONDS,  /* from their last sending to their answer */
  NFS_INTRODUCTIONS, /* of this host to a server that did not know it */
  NFS_SUCCESSES,
  NFS_ERRORS,
  NFS_HANDLE_ERRORS, /* of requests that name no file that could be missing */
  NFS_TRANSFERS,
  NFS_TRANSFER_ERRORS = NFS_TRANSFERS + TRANSFER_COUNT,
  NFS_COUNTS = NFS_TRANSFER_ERRORS + TRANSFER_COUNT
};

struct mountstats {
  uint64_t count[NFS_COUNTS];
  uint64_t idle_seconds; /* 0 too while it is not connected */
  bool is_known;
};

/* Sets `io.fresh` of each struct mount in `by_folder`. Gives 0 or a negative
 * errno. */
int mountstats_read(struct map *by_folder);

#endif
