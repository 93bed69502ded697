#include "gave_up.h"

#include "../sysfs.h"

#include "base/clock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define EXT4 "/sys/fs/ext4/%s/"

/* The kernel does not say when a file system was mounted, but its journal's
 * thread began then. Gives 0 if there is none in sight. */
static time_t journal_start(const char *name) {
  enum { FIELDS_FROM_NAME_TO_START = 20 };
  char stat[512];
  uint64_t thread = 0;
  struct timespec now;

  if (sysfs_number(&thread, AT_FDCWD, EXT4 "journal_task", name) ||
      sysfs_text(stat, sizeof stat, AT_FDCWD, "/proc/%u/stat",
                 (unsigned)thread))
    return 0;
  const char *field = strrchr(stat, ')');
  for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
    field = strchr(field + 1, ' ');
  if (!field || clock_gettime(CLOCK_REALTIME, &now))
    return 0;

  nanoseconds start =
      strtoull(field, NULL, 10) * (SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
  nanoseconds boot =
      (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec - clock_now();
  return (time_t)((boot + start) / SECOND);
}

/* With errors=continue, ext4 gives up only over its journal. Linux 6.12 shows
 * that in no option, but records no error after it. */
static enum damage judge_ext4_error(const struct block *block) {
  const struct mount_entry *mount = block_mount(block);
  const char *name = block->name;
  char options[2048];
  char function[64];

  if (sysfs_text(options, sizeof options, AT_FDCWD, "/proc/fs/ext4/%s/options",
                 name) ||
      sysfs_text(function, sizeof function, AT_FDCWD, EXT4 "last_error_func",
                 name))
    return DAMAGE_UNKNOWN;
  /* This one is an unmount's, which can share its second with the next mount.
   */
  if (strcmp(function, "ext4_put_super") == 0)
    return DAMAGE_NONE;
  /* With no writable mount in sight, read-only may be what was asked for. */
  bool is_read_only = strncmp(options, "ro\n", 3) == 0;
  return (is_read_only ? mount && mount->is_meant_writable
                       : strstr(options, "errors=remount-ro") != NULL) ||
                 strstr(options, "emergency_ro") ||
                 strstr(options, "shutdown") ||
                 strcmp(function, "ext4_journal_check_start") == 0
             ? DAMAGE_GAVE_UP
             : DAMAGE_NONE;
}

/* The record of errors is on the disk, and outlasts a mount until fsck. */
static enum damage judge_ext4(const struct block *block) {
  uint64_t error_time = 0;

  int status =
      sysfs_number(&error_time, AT_FDCWD, EXT4 "last_error_time", block->name);
  if (status || error_time == 0)
    return status && status != -ENOENT ? DAMAGE_UNKNOWN : DAMAGE_NONE;

  time_t mounted = journal_start(block->name);
  if (mounted && (time_t)error_time < mounted)
    return DAMAGE_NONE;
  enum damage damage = judge_ext4_error(block);
  bool may_be_old = !mounted && (time_t)error_time <= block->ext4_seen_since;
  return damage == DAMAGE_GAVE_UP && may_be_old ? DAMAGE_UNKNOWN : damage;
}

/* `mount -o remount,ro` makes the mount read-only, and an error only the
 * superblock. Later binds keep their own flag, so the oldest mount decides. A
 * container's may be only a copy. */
static enum damage judge(const struct blocks *blocks, const struct block *block,
                         struct mount_table *table) {
  const struct mount_entry *mount = block_mount(block);

  if (mount && !mount->pid && !mount->is_meant_writable)
    return DAMAGE_NONE;
  if (block->ext4_at == blocks->read)
    return judge_ext4(block);
  if (!mount || strcmp(mount->type, "btrfs") != 0)
    return DAMAGE_NONE;
  table->is_current = false;
  return strncmp(mount->options, "ro", 2) == 0 ? DAMAGE_GAVE_UP : DAMAGE_NONE;
}

void gave_up_check(const struct blocks *blocks, const block_list *mounted,
                   struct mount_table *table, struct usage *usage) {
  FOR_EACH (block, mounted) {
    enum damage damage = judge(blocks, *block, table);
    if (damage > usage->damage)
      usage->damage = damage;
    if (damage == DAMAGE_GAVE_UP && !usage->damaged_mount &&
        (*block)->mounts.count)
      usage->damaged_mount = (*block)->mounts.items[0]->point;
  }
}
