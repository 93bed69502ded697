/* The host as one read found it, with what earlier reads add. Data only. No
 * later step changes it, and it is valid until the next read. */
#ifndef RDMA_CM_SNAPSHOT_H
#define RDMA_CM_SNAPSHOT_H

#include "rdma_cm/reading.h"

struct tracked_volume;

/* `session` is filled in from its IDs: its peer, its port and so on. */
struct tracked_session {
  struct session session;
  ARRAY(const struct tracked_volume *) volumes; /* that it is a path to */
  size_t ids;
  bool is_down;  /* as last known */
  bool is_known; /* its state was read this time */
  bool gave_up;  /* it was down, and has just been removed or stopped trying */
};

typedef ARRAY(struct tracked_session) session_list;

/* Sessions that share their module and addresses. The kernel does not say which
 * of them an ID carries. */
struct session_group {
  const struct tracked_session *sessions;
  size_t session_count;
  bool is_down; /* all of them are */
};

struct tracked_path {
  const struct tracked_session *session; /* NULL unless it is over RDMA */
  const char *name;
  const char *transport;
  const char *state;
  enum path_status status;
};

/* Lost sessions are among its paths, and it lasts as long as they do. */
struct tracked_volume {
  const char *name;
  const char *target;
  ARRAY(struct tracked_path) paths;
  const struct tracked_session *first_session; /* it has that one's service */
  size_t usable_paths;
  size_t down_paths;
  bool is_known; /* every path was read this time */
};

struct snapshot {
  struct reading reading;
  session_list sessions;
  session_list removed_sessions; /* since the last read */
  ARRAY(struct tracked_volume) volumes;
};

#endif
