/* The model. Each thing is in one table, once. Its record begins with what the
 * snapshot shows of it, and goes on with what only this step needs. */
#ifndef RDMA_CM_MODEL_TRACKER_H
#define RDMA_CM_MODEL_TRACKER_H

#include "base/hash.h"
#include "rdma_cm/track.h"

#include <stdio.h>

/* The times that decide when something is forgotten. */
struct absence {
  nanoseconds seen_at; /* when it was last there, or in use */
  nanoseconds since;   /* 0 while it is */
};

struct link_record {
  struct link link;
  struct absence absence;
  size_t sessions; /* in this read, as are the next four */
  size_t sessions_down;
  size_t session_ids;
  size_t volume_ids;  /* of those sessions that lead to a volume */
  bool is_wanted;     /* as one of those sessions is */
  enum ending ending; /* once it is to be dropped */

  /* Of a device. */
  uint64_t generation;
  uint32_t index;
  char netns[DEVICE_NAME_SIZE];
  uint32_t resets;      /* how often it has vanished */
  nanoseconds back_at;  /* when it last came back */
  bool had_connections; /* other than `volume_ids` */

  /* Of a port. */
  bool has_been_active;
  bool held_ids;        /* other than `volume_ids`, when it was last active */
  size_t connected_ids; /* if it was active at the last read; or 0 */
  bool had_retries;     /* attempts came and went on it before the last read */
};

/* Counts of a port's CM messages, over some reads. */
struct exchange {
  int64_t stray_requests; /* sent, and with no ID to show for them */
  uint64_t requests;
  uint64_t refusals;
  uint64_t acceptances;
  uint64_t own_acceptances;
  uint64_t own_hang_ups;
  uint64_t peer_hang_ups;
  uint64_t hang_ups_answered;
  bool is_incomplete; /* some port that matters keeps no count */
};

/* What has been seen of a session's peer since it went down. */
struct outage {
  nanoseconds began_at;
  nanoseconds silent_at;         /* when it last failed to answer ARP */
  nanoseconds waiting_since;     /* for an answer that has not come, or 0 */
  nanoseconds accepted_since;    /* likewise, for the session to come up */
  nanoseconds without_ids_since; /* and so with no attempt that waits */
  nanoseconds others_rose_at;    /* when another session last came up */
  bool has_seen_a_hang_up;
};

enum presence {
  PRESENCE_LISTED,  /* when the sessions were last read */
  PRESENCE_LEAVING, /* it has gone from up; its port will show why */
  PRESENCE_LOST,
  PRESENCE_ENDED, /* on purpose; it is kept so that its return is no new path */
  PRESENCE_COUNT
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by use */
struct session_record {
  struct tracked_session tracked;
  enum presence presence;
  struct absence absence;
  nanoseconds came_at;
  uint64_t device_identity; /* 0 until it is known */
  uint32_t device_resets;   /* when it was last seen to work */
  /* Copies, which outlast the source's. */
  char module[32];
  char name[64];
  char target[SENTENCE_SIZE];

  /* As the source gives them. The local address that IDs were seen to have is
   * no part of it, since a new connection may take another. */
  uint64_t route_key; /* of its module, target and addresses */
  uint64_t name_key;  /* of those and its name */
  struct address bound_to;
  uint8_t given_family; /* of its peer */

  nanoseconds seen_down_at;
  nanoseconds down_until; /* 0 once it has had time to find its volumes */
  struct outage outage;
  bool was_up;        /* before this outage, while we watched */
  bool was_joined;    /* in an earlier read */
  bool is_restored;   /* no good reading has come since the restart */
  bool is_configured; /* as the last read found */

  /* While it is leaving. */
  enum removal_reason removal;
  struct exchange last_messages;
  bool has_left_its_device; /* its IDs went while that was still there */
  bool had_other_retries;

  /* For this read. */
  const struct session *source; /* NULL if it is not listed */
  size_t volumes;
  size_t volumes_let_go;
  bool is_wanted; /* it is configured, or one of its volumes is in use */
  bool has_an_unseen_user; /* as one of its volumes has */

  struct {
    uint64_t identity;
    string_list volumes;
    nanoseconds volumes_absent_since;
  } version_1; /* of the state file, until it has been upgraded */
};

struct path_record {
  uint64_t key;
  uint64_t volume;
  uint64_t session;
  struct absence absence;
  bool is_listed; /* in this read */
};

enum use { USE_NEVER_SEEN, USE_OPEN, USE_MOUNTED_OR_HELD, USE_COUNT };

/* Runs of reads in which a volume's requests failed. */
struct bursts {
  unsigned count;
  nanoseconds last_at;
  nanoseconds pause; /* before the last one */
  bool has_paused;
};

struct volume_record {
  struct tracked_volume tracked;
  uint64_t wwid; /* its hash; 0 until the volume has been seen */
  char name[SENTENCE_SIZE];
  char target[SENTENCE_SIZE];
  char module[32];
  char damaged_mount[SENTENCE_SIZE];
  enum use use;            /* the most that has been seen */
  struct volume_io bad_io; /* zero unless it last stalled or failed */
  bool is_unproven;        /* no request has worked since then */
  bool is_spare;
  struct bursts bursts;
  nanoseconds stopped_until;
  nanoseconds busy_since; /* while nothing seems to use it; or 0 */
  bool has_an_unseen_user;

  /* For this read. */
  const struct volume *source; /* NULL if it is not listed */
  const struct orphan *orphan; /* NULL if it is none */
  bool has_a_leaving_path;
  bool is_withdrawn;
  enum ending ending; /* of the last path that it has lost */
};

struct entry_record {
  struct tracked_entry tracked;
  struct absence absence;
  char module[32];
  char target[SENTENCE_SIZE];
  bool was_well;  /* when it was last there, since boot; or was forgotten */
  bool is_listed; /* in this read */
};

struct group_entry;

struct tracker {
  const struct settings *settings;
  const struct table *forget_requests;
  struct table links;
  struct table sessions;
  struct table paths;
  struct table volumes;
  struct table entries;
  uint64_t last_identity;

  struct snapshot snapshot;
  const struct reading *reading; /* the snapshot's */
  /* Those that the snapshot has, in its order once they are joined. */
  ARRAY(struct session_record *) shown;
  ARRAY(struct group_entry) groups;
  bool has_symmetric_groups;

  /* Each leads to a record, and is filled anew in each read. */
  struct map sessions_by_name;
  struct map sessions_by_source;
  struct map volumes_by_wwid;
  struct map volumes_by_mount;
};

/* Whether what the reading lacks of the storage is really not there. */
static inline bool sees_all_storage(const struct tracker *tracker) {
  return tracker->reading->has_storage &&
         !tracker->reading->storage.may_be_short && !memory_ran_out();
}

static inline bool is_shown(const struct session_record *record) {
  return record->presence == PRESENCE_LISTED ||
         record->presence == PRESENCE_LOST;
}

static inline bool is_denied(const struct tracker *tracker,
                             const struct session_record *record) {
  return strings_have(&tracker->reading->storage.denied_by, record->target);
}

static inline uint64_t key_of_name(const char *target, const char *name) {
  return hash_text(hash_text(PROBLEM_NO_PATH, target), name);
}

/* The steps, in their order. */
void links_update(struct tracker *tracker);
void sessions_update(struct tracker *tracker);
void volumes_update(struct tracker *tracker);
void paths_update(struct tracker *tracker);
void sessions_retire(struct tracker *tracker); /* fills `shown` */
void groups_join(struct tracker *tracker);     /* sorts it */
void links_settle(struct tracker *tracker);
void causes_update(struct tracker *tracker);
void paths_join(struct tracker *tracker);
void volumes_judge(struct tracker *tracker);
void entries_update(struct tracker *tracker);
void status_update(const struct device *device, nanoseconds now,
                   nanoseconds stuck_after);

struct link_record *link_find(const struct tracker *tracker,
                              uint64_t device_identity, uint32_t number);
uint64_t route_key_of(const struct session *session);
struct path_record *path_get(struct tracker *tracker,
                             const struct volume_record *volume,
                             const struct session_record *session);

/* stored.c */
extern const struct schema link_schema, session_schema, path_schema,
    volume_schema, entry_schema;

/* absence.c */
#define NEVER UINT64_MAX
void note_presence(const struct tracker *tracker, struct absence *absence,
                   bool is_present);

/* The one rule for what is absent. `names` ends with NULL. Gives ENDING_UNSEEN
 * for as long as it is to be remembered. */
enum ending why_forgotten(struct tracker *tracker, uint64_t identity,
                          const struct absence *absence, nanoseconds limit,
                          const char *const *names);
void note_departure(struct tracker *tracker, uint64_t identity,
                    const char *noun, const char *name, enum ending ending);

/* tracker.c */
void index_put(struct map *index, uint64_t key, void *record);
void *index_find(const struct map *index, uint64_t key);

/* exchange.c: adds what this read has counted on a port, which may be NULL. */
void exchange_add(struct exchange *exchange, const struct port *port);

/* Whether a session that went with these messages, and with so many IDs, was
 * dropped, and not ended by someone on this host. */
bool exchange_shows_a_loss(const struct exchange *exchange, size_t ids,
                           bool has_other_retries);

#endif
