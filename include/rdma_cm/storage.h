/* What the sources say of the host's storage, from session to mount. Data only.
 */
#ifndef RDMA_CM_STORAGE_H
#define RDMA_CM_STORAGE_H

#include "rdma_cm/facts.h"

/* A storage session that this host has set up, and so is meant to have. */
struct session {
  const char *module; /* whose IDs carry it; one pointer for each name */
  const char *name;   /* nvme0, session1, or a mount point */
  const char *target; /* NQN, IQN or export */
  char state[24];     /* in its consumer's own word */
  enum session_status status;
  /* The rest may be unknown: FAMILY_NONE, empty or 0. */
  struct endpoint local;
  struct endpoint remote;
  char zone[NETDEV_NAME_SIZE]; /* of a link-local peer */
  char device[DEVICE_NAME_SIZE];
  uint32_t port;
  uint32_t queues;           /* how many IDs it has when it is up */
  uint8_t type_of_service;   /* of RDS */
  bool is_removed_by_kernel; /* when it gives up, as NVMe and SRP do */
  bool is_discovery;         /* it carries no I/O */
  /* Either end may have connected, so its IDs have any role and any port. */
  bool is_symmetric;
};

enum path_status {
  PATH_UNREADABLE, /* also a mapped path, if device-mapper will not say */
  PATH_USABLE,
  PATH_STANDBY, /* connected, but the target takes no I/O on it at present */
  PATH_DOWN,    /* with its session */
  PATH_FAILED   /* its session is up, but dm-multipath or its disk has failed */
};

/* One way to a volume. */
struct volume_path {
  const struct session *session; /* NULL unless it is over RDMA */
  const char *name;              /* a controller's, or a server's address */
  char transport[8];
  char state[24]; /* in its consumer's own word */
  enum path_status status;
};

/* Why a volume will not work until someone acts, though its paths may. */
enum damage {
  DAMAGE_NONE,
  DAMAGE_UNKNOWN, /* this read cannot tell, so what was known still holds */
  DAMAGE_GAVE_UP, /* a file system on it has */
  DAMAGE_STALE,   /* this and the next are an NFS server's answers */
  DAMAGE_DENIED,
  DAMAGE_DISK_GONE, /* only the model says this, of an orphan */
  DAMAGE_COUNT
};

/* What sits on a volume. */
struct usage {
  string_list mounts; /* sorted */
  string_list layers; /* partitions and maps, as lsblk names them, going up */
  bool is_held;       /* by a map, an array or swap; dm-multipath is none */
  bool is_open;       /* by a program; looked for only when it matters */
  enum damage damage;
  const char *damaged_mount;
  /* If all that uses it goes through one mirror or parity array: that array,
   * and how many of the volumes and orphans under it may stop before it does.
   */
  const char *array;
  unsigned spare_legs;
};

/* What has become of a volume's requests since the last read. */
enum io_state {
  IO_UNKNOWN, /* a first look; or requests wait, and it is too soon to tell */
  IO_IDLE,    /* there were none, or this host counts none */
  IO_WORKING,
  IO_STALLED,
  IO_FAILING
};

struct volume_io {
  enum io_state state;
  nanoseconds waiting_since; /* with no answer from the target; or 0 */
};

/* An NVMe namespace, a SCSI LUN or an NFS mount. */
struct volume {
  /* NULL if it has none, and is known by target and name. Disks that share one,
   * and that nothing joins, have it with #2, #3 and so on while one is in use.
   */
  const char *wwid;
  const char *name;   /* as lsblk would say; for NFS, the mount point */
  const char *target; /* empty for a multipath map with no session */
  const struct volume_path *paths;
  size_t path_count;
  struct usage usage;
  struct volume_io io;
  bool is_spare; /* its WWID has such a number, and so does not last */
};

typedef ARRAY(struct volume) volume_list;

/* A disk that has gone from under a mount, a map or a program. The kernel gives
 * its name to no other while that lasts. */
struct orphan {
  const char *name; /* that its volume had */
  /* If set, it is likely to have come by this module, even if no watcher has
   * seen it before. */
  const char *module;
  struct usage usage;
};

/* An entry in one of the files by which the host asks for storage at boot. */
struct configured {
  enum configured_kind {
    CONFIGURED_NFS,     /* in fstab, over RDMA */
    CONFIGURED_MOUNT,   /* any other in fstab */
    CONFIGURED_NODE,    /* of open-iscsi, over iSER */
    CONFIGURED_ADDRESS, /* for NVMe's discovery */
    CONFIGURED_KIND_COUNT
  } kind;
  const char *file;
  const char *mount;      /* NULL unless it is in fstab */
  const char *target;     /* an IQN or an export; may be NULL */
  const char *host;       /* as written; may be NULL */
  struct endpoint remote; /* FAMILY_NONE if `host` is a name */
  struct endpoint local;  /* FAMILY_NONE unless it is bound to one */
  bool is_mounted;        /* by any transport */
  bool takes_any_portal;  /* one session to its target is enough */
};

enum server_kind {
  SERVER_NVME,
  SERVER_ISER,
  SERVER_SRP,
  SERVER_NFS,
  SERVER_COUNT
};

/* Where one of this host's servers is configured to listen for RDMA. */
struct target_port {
  struct endpoint local; /* may be a wildcard */
  const char *subsystem; /* the first NQN or IQN; or NULL */
  bool lacks_address;    /* no interface of this host has it */
  enum server_kind server;
};

/* Why an NVMe controller has just been removed, by the kernel's log. */
struct removal {
  char session[16];
  char target[256];
  enum removal_reason {
    REMOVAL_UNKNOWN,
    REMOVAL_GIVEN_UP,
    REMOVAL_ASKED_FOR, /* by someone on this host, or by its device's driver */
    REMOVAL_COUNT
  } reason;
};

typedef ARRAY(struct removal) removal_list;

/* What the storage consumers have, and so what the host is meant to have. */
struct storage {
  ARRAY(const struct session *) sessions;
  volume_list volumes; /* that have a path over RDMA */
  /* Those that may have had one: with only TCP or FC paths at present, or a
   * multipath map with none. */
  volume_list other_volumes;
  ARRAY(struct orphan) orphans;
  bool may_be_short; /* any of the lists above */
  ARRAY(struct configured) configured;
  bool is_configuration_unknown; /* a file that could be read now cannot */
  string_list warnings;  /* of what this read has skipped in those files */
  string_list denied_by; /* targets that have just turned down this host */
  removal_list removals;
  const char *blind_spot; /* what cannot be seen of I/O, and why; or NULL */
  ARRAY(struct target_port) target_ports;
};

#endif
