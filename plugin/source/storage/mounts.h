/* The NFS mounts over RDMA. */
#ifndef RDMA_CM_SESSIONS_MOUNTS_H
#define RDMA_CM_SESSIONS_MOUNTS_H

#include "consumer.h"
#include "hidden_mounts.h"
#include "mountstats.h"
#include "rpc.h"

enum { NFS_RDMA_PORT = 20049 };

/* What a read has found of a mount's transports. */
struct carriage {
  bool has_own_port; /* a switch is known to lead to its port */
  bool has_unknown_port;
  bool is_seen;
  bool is_connected; /* one of them */
  bool is_closed;    /* one of them */
  bool is_down;      /* one of them, with requests waiting for it */
  enum rpc_wait wait;
  uint64_t last_used;
};

/* What nfs_io.c keeps of a mount. */
struct nfs_io {
  struct volume_io result;
  enum rpc_state inferred; /* beyond what sysfs says; or RPC_UNSEEN */

  struct mountstats fresh;
  struct mountstats last;
  uint64_t change[NFS_COUNTS];
  uint64_t last_used;
  nanoseconds read_at;
  nanoseconds quiet_since;
  nanoseconds alive_at;
  nanoseconds reconnected_at;
  nanoseconds restarted_at; /* the server, as its client has found */
  bool may_be_replaced;     /* its root has not been looked at since then */
  bool was_used;            /* since it was last looked at */
  bool is_beside_a_stall;
  bool was_down;
  bool was_closed;

  bool has_own_wait; /* a request that waits is known to be this mount's */
  nanoseconds waiting_since;
  unsigned sightings; /* of a waiting request, in reads since then */
  bool had_answers;   /* since then, though too few to explain the wait */
  bool has_failed[TRANSFER_COUNT]; /* and has not succeeded since */
};

struct mount {
  char export[TARGET_SIZE];
  char address[RPC_ADDRESS_SIZE];
  uint16_t port;
  dev_t device;
  uint32_t pid;       /* as in its mount_entry */
  string_list points; /* its own and its binds', sorted */
  bool is_automount;
  bool needs_ticket; /* from Kerberos */
  struct carriage carriage;
  struct nfs_io io;
};

/* Zeroed, it is empty. */
struct mounts {
  struct map by_folder; /* the oldest of each mount and its binds */
  bool has_mixed_ports; /* two have one address and different ports */
  unsigned generation;  /* of the table that they are from */
};

/* Gives 0 or a negative errno. */
int mounts_expect(struct hidden_mounts *hidden,
                  const struct mount_table *table);
void mounts_update(struct mounts *mounts, const struct mount_table *table);
void mounts_clear(struct mounts *mounts);

/* For nfs_io_follow: says whether the mount is in doubt, and so needs a look.
 */
void nfs_ask_for_look(struct mount *mount, struct look *look, nanoseconds now);

/* Sets each mount's `io`, from its `carriage` and its counters. Gives 0 or a
 * negative errno. */
int nfs_io_follow(struct io *io, struct map *by_folder);

#endif
