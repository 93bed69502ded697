/* Follows sessions from read to read, and joins them to their IDs. */
#ifndef RDMA_CM_TRACK_SESSIONS_H
#define RDMA_CM_TRACK_SESSIONS_H

#include "rdma_cm/map.h"
#include "rdma_cm/snapshot.h"

#include <errno.h>

struct followed {
  struct tracked_session tracked;
  /* What its IDs must have. The local address that IDs were seen to have is no
   * part of it, since a new connection may take another. */
  struct endpoint bound_to;
  nanoseconds seen_down_at;
  bool is_listed;  /* in this read */
  bool was_joined; /* in an earlier one */
};

struct path_entry;

/* Zeroed, it is empty. */
struct session_tracker {
  struct map followed;
  ARRAY(struct followed *) by_path;
  ARRAY(struct path_entry) paths;
  session_list sessions; /* as by_path */
  session_list removed;
};

void session_tracker_clear(struct session_tracker *tracker);

/* Fills `sessions` and `removed`, and sets each ID's `path`. Gives 0, or
 * -ENOMEM and no session. */
int sessions_update(struct session_tracker *tracker,
                    const struct reading *reading);

/* The second half of that, in groups.c. */
int paths_join(struct session_tracker *tracker, const struct reading *reading);

#endif
