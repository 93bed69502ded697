/* The host's block devices as lsblk draws them: each once, with what is below
 * it, what is above it and where it is mounted. */
#ifndef RDMA_CM_SESSIONS_BLOCKS_H
#define RDMA_CM_SESSIONS_BLOCKS_H

#include "mount_table.h"

#include "rdma_cm/storage.h"

#include <time.h>

#define BLOCKS "/sys/class/block/"

enum {
  BLOCK_NAME_SIZE = 32,
  LABEL_SIZE = 128, /* as device-mapper allows */
  WWID_SIZE = 256,
};

typedef ARRAY(struct block *) block_list;

struct block {
  const char *name; /* the kernel's, and its folder in BLOCKS */
  block_list lower;
  block_list upper;
  ARRAY(const struct mount_entry *) mounts; /* oldest first */
  /* A disk that has gone stays here for as long as something refers to it. */
  bool is_present;

  /* What a later device of the same name does not inherit. */
  struct identity {
    uint64_t inode;
    dev_t number;
    enum { BLOCK_DISK, BLOCK_PARTITION, BLOCK_MULTIPATH, BLOCK_STACKED } kind;
    char label[LABEL_SIZE]; /* as lsblk names it */
    char wwid[WWID_SIZE];   /* may be empty */
    char scsi_host[16];     /* or empty */
    const char *transport;  /* if no session of ours gives it */
    bool is_on_fabric;      /* an NVMe disk that is not this host's own */
    bool was_over_rdma;
    bool was_elsewhere; /* it has been seen to come by another transport */
  } is;

  /* The number of the last read in which each of these held. */
  unsigned listed_at;  /* a session or a multipath map has it */
  unsigned claimed_at; /* a file system has it, in any namespace */
  unsigned swapped_at;
  unsigned opened_at;
  unsigned ext4_at;

  uint64_t ext4_inode; /* which differs for each superblock */
  time_t ext4_seen_since;
  unsigned walk;
  struct {
    unsigned at;
    unsigned margin;      /* how many more legs it can lose */
    unsigned written_off; /* stopped volumes that it has dropped already */
  } array;
};

/* Zeroed, it is empty. */
struct blocks {
  struct map by_name;
  unsigned read; /* the number of the read in hand */
  unsigned walk;
  uint64_t last_event;
  bool is_settled;
  unsigned mounts_generation;
};

/* Begins a read. Gives 0 or a negative errno. */
int blocks_update(struct blocks *blocks, const struct mount_table *table);
/* Call it before any block's `mounts` are used. */
void blocks_follow_mounts(struct blocks *blocks,
                          const struct mount_table *table);
void blocks_clear(struct blocks *blocks);

struct block *blocks_find(const struct blocks *blocks, const char *name);

/* As blocks_find, but an unknown NVMe or SCSI name is a disk that has gone. */
struct block *blocks_refer(struct blocks *blocks, const char *name);

/* By a path in /dev, as the kernel spells those of mounts and open files. */
struct block *blocks_refer_by_path(struct blocks *blocks, const char *path,
                                   bool may_have_gone);

/* Its oldest, or NULL. */
static inline const struct mount_entry *block_mount(const struct block *block) {
  return block->mounts.count ? block->mounts.items[0] : NULL;
}

/* The dm-multipath map that holds it, or NULL. */
struct block *block_multipath(const struct block *disk);

#endif
