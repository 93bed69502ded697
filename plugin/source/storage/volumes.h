/* Gathers the disks of all sessions into volumes, and finds the orphans. */
#ifndef RDMA_CM_SESSIONS_VOLUMES_H
#define RDMA_CM_SESSIONS_VOLUMES_H

#include "consumer.h"
#include "hidden_mounts.h"
#include "known_volume.h"

/* Zeroed, it is empty. */
struct volumes {
  struct map by_name; /* of struct known_volume */
  struct map hosts;   /* of one read: the record of each SCSI host */
  struct blocks blocks;
  bool has_disks;    /* a module that gives them has been seen */
  bool has_nvme;     /* nvme_rdma is loaded */
  bool had_any_open; /* at the last read */
};

/* A read begins, adds each record, follows the volumes up to their mounts, and
 * publishes them. What that puts in `storage` is valid until the next read.
 * Those with a result give 0 or a negative errno. */
int volumes_begin(struct volumes *volumes, const struct mount_table *table,
                  struct hidden_mounts *hidden);
void volumes_add(struct volumes *volumes, const struct record *record);
/* `is_whole` says that every session could be listed. */
int volumes_follow(struct volumes *volumes, struct mount_table *table,
                   bool is_whole);
void volumes_publish(const struct volumes *volumes, struct storage *storage);

void volumes_clear(struct volumes *volumes);

#endif
