/* The mounts of this mount namespace, as the kernel lists them. No path is ever
 * resolved, since that would block on a dead mount. */
#ifndef RDMA_CM_SESSIONS_MOUNT_TABLE_H
#define RDMA_CM_SESSIONS_MOUNT_TABLE_H

#include "base/array.h"
#include "base/map.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/types.h>

/* What leads from here to the mounts of a process in another namespace. */
#define OTHER_ROOT "/proc/%" PRIu32 "/root"

/* No text is NULL or escaped. */
struct mount_entry {
  const char *point;
  const char *type;
  const char *source;
  const char *options; /* of the superblock, beginning with ro or rw */
  dev_t device;
  uint32_t pid; /* as in OTHER_ROOT; 0 for a mount of this namespace */
  bool is_meant_writable; /* the mount says rw, whatever its superblock says */
};

/* Zeroed, it is empty. Its texts are valid until `generation` changes. */
struct mount_table {
  ARRAY(struct mount_entry) entries; /* oldest first */
  size_t own_count;                  /* hidden_mounts.c adds the rest */
  unsigned generation;               /* 0 until it has first been read */
  bool is_current;                   /* clear it to have it read again */
  struct map points;
  struct map devices;
  struct libmnt_table *parsed;
  FILE *file;
};

/* Gives 0, or a negative errno and leaves the table as it was. */
int mount_table_update(struct mount_table *table);
void mount_table_drop_others(struct mount_table *table);
void mount_table_clear(struct mount_table *table);

/* Fills an empty one with the mounts that a process sees. Clear it at once,
 * since it keeps that namespace alive. Gives 0 or a negative errno. */
int mount_table_read_other(struct mount_table *table, uint32_t pid);

/* `point` must be spelt as the kernel spells it, with no slash at its end. */
bool mount_table_has(const struct mount_table *table, const char *point);
bool mount_table_has_device(const struct mount_table *table, dev_t device);

#endif
