#include "io.h"

#include "known_volume.h"
#include "mounts.h"

/* Without the log, any pause may be a shutdown, and a bursty volume has many.
 */
enum { PAUSE_LOOK_SECONDS = 2 };

/* NULL unless the device's file system is XFS. */
static const struct mount_entry *xfs_on(const struct block *block) {
  const struct mount_entry *mount = block_mount(block);

  return mount && strcmp(mount->type, "xfs") == 0 ? mount : NULL;
}

/* XFS logs each shutdown and each new mount. */
static void doubt_xfs(struct io *io, const struct known_volume *known,
                      bool has_ceased) {
  FOR_EACH (block, &known->mounted) {
    const struct mount_entry *mount = xfs_on(*block);
    struct look *look =
        mount ? looks_get(&io->looks, mount->point, mount->device) : NULL;
    if (!look)
      continue;
    const struct logged *logged = kernel_log_find(&io->log, (*block)->name);
    if (io->log.status == LOG_OPEN)
      look->is_wanted |= io->log.has_gap || (logged && logged->has_xfs_message);
    else
      look->is_wanted |= has_ceased || look->damage;
    look->is_wanted |=
        !look->slot && (!look->ended_at || look->unanswered_since);
    look->is_postponed = io->log.status != LOG_OPEN && look->ended_at &&
                         io->now - look->ended_at < PAUSE_LOOK_SECONDS * SECOND;
  }
}

static void take_damage(const struct io *io, struct usage *usage,
                        const char *point) {
  const struct look *look =
      map_find(&io->looks.by_point, point, strlen(point) + 1);
  enum damage damage = look ? look_damage(look, io->now) : DAMAGE_NONE;

  if (usage->damage > DAMAGE_UNKNOWN || damage == DAMAGE_NONE)
    return;
  usage->damage = damage;
  usage->damaged_mount = damage == DAMAGE_UNKNOWN ? NULL : map_key(look);
}

static void take_nfs(struct io *io, struct volume *volume) {
  const struct mount *mount =
      io->nfs_mounts
          ? map_find(io->nfs_mounts, volume->name, strlen(volume->name) + 1)
          : NULL;
  volume->io = mount ? mount->io.result : (struct volume_io){0};
  if (!mount) {
    volume->usage.damage = DAMAGE_UNKNOWN;
    return;
  }
  strings_clear(&volume->usage.mounts);
  FOR_EACH (point, &mount->points)
    strings_add(&volume->usage.mounts, *point);
  take_damage(io, &volume->usage, volume->name);
}

static bool is_followed(const struct known_volume *known) {
  return known->block && known->is_over_rdma && !known->is_orphan;
}

void io_follow(struct io *io, struct map *volumes, struct storage *storage) {
  bool needs_log = io->log.status == LOG_OPEN;
  bool has_disks = false;

  FOR_EACH (session, &storage->sessions)
    needs_log |= strcmp((*session)->module, nfs_consumer.module) != 0;
  if (needs_log)
    kernel_log_read(&io->log, io->now);
  storage->denied_by = io->log.denied_by;
  storage->removals = io->log.removals;

  FOR_EACH_VALUE (struct known_volume, known, volumes) {
    if (is_followed(known))
      doubt_xfs(io, known, block_io_follow(io, known));
    else
      known->volume.io = (struct volume_io){.state = IO_IDLE};
    has_disks |= is_followed(known);
  }
  map_sweep(&io->disks);
  map_sweep(&io->histories);
  looks_run(&io->looks, io->now);

  FOR_EACH_VALUE (struct known_volume, known, volumes) {
    if (*known->volume.name == '/')
      take_nfs(io, &known->volume);
    else if (is_followed(known))
      FOR_EACH (block, &known->mounted)
        if (xfs_on(*block))
          take_damage(io, &known->volume.usage, xfs_on(*block)->point);
  }

  io->nfs_mounts = NULL;
  storage->blind_spot = NULL;
  if (has_disks && io->log.status == LOG_UNREADABLE)
    storage->blind_spot = error_with_cause(
        &io->blind_spot, io->log.failure,
        "I/O errors on NVMe, and failed reads on SCSI, are not seen without "
        "the kernel's log, which needs CAP_SYSLOG: /dev/kmsg");
}

void io_clear(struct io *io) {
  kernel_log_clear(&io->log);
  looks_clear(&io->looks);
  map_clear(&io->disks);
  map_clear(&io->histories);
}
