#include "volumes.h"

#include "arrays.h"
#include "gave_up.h"
#include "joins.h"
#include "usage.h"

#include <unistd.h>

static bool is_loaded(const char *module) {
  char path[64];

  snprintf(path, sizeof path, "/sys/module/%s", module);
  return access(path, F_OK) == 0;
}

int volumes_begin(struct volumes *volumes, const struct mount_table *table,
                  struct hidden_mounts *hidden) {
  FOR_EACH_VALUE (struct known_volume, known, &volumes->by_name) {
    known->was_over_rdma = known->is_listed && known->is_over_rdma;
    known->is_listed = known->is_orphan = known->is_over_rdma = false;
    known->members.count = 0;
  }
  volumes->has_nvme = is_loaded(nvme_consumer.module);
  volumes->has_disks = volumes->has_disks || volumes->has_nvme ||
                       is_loaded(iser_consumer.module) ||
                       is_loaded(srp_consumer.module);
  if (!volumes->has_disks)
    return 0;
  int status = blocks_update(&volumes->blocks, table);
  int claims_status = usage_find_claims(&volumes->blocks);
  FOR_EACH_VALUE (struct block, block, &volumes->blocks.by_name)
    if (block->claimed_at == volumes->blocks.read && block->is.number)
      hidden_mounts_expect(hidden, table, block->is.number);
  return status ? status : claims_status;
}

static struct known_volume *get(struct volumes *volumes, const char *name,
                                struct block *block) {
  struct known_volume *known =
      map_get(&volumes->by_name, name, strlen(name) + 1, sizeof *known);
  if (known)
    known->block = block;
  return known;
}

/* `member` says what holds while its session is not down. */
static void add_member(struct volumes *volumes, const struct record *record,
                       const char *name, struct member member) {
  const struct session *session = &record->session;
  struct volume_path *path = &member.path;
  bool is_rdma = !record->other_transport[0];

  struct block *map = member.block ? block_multipath(member.block) : NULL;
  struct known_volume *known =
      map ? get(volumes, map->is.label, map) : get(volumes, name, member.block);
  if (!known)
    return;
  /* sysfs can list an entry twice while its neighbour goes. */
  FOR_EACH (earlier, &known->members)
    if (member.disk && strcmp(earlier->disk, member.disk) == 0)
      return;

  path->session = is_rdma ? session : NULL;
  path->name = record->path_name ? record->path_name : session->name;
  snprintf(path->transport, sizeof path->transport, "%s",
           is_rdma ? "rdma" : record->other_transport);
  if (session->status == SESSION_DOWN ||
      session->status == SESSION_UNREADABLE) {
    path->status =
        session->status == SESSION_DOWN ? PATH_DOWN : PATH_UNREADABLE;
    path->state[0] = '\0';
  }
  if (!path->state[0])
    memcpy(path->state, session->state, sizeof path->state);
  member.target = record->target;
  array_push(&known->members, member);

  known->is_listed = true;
  known->is_over_rdma |= is_rdma;
  if (member.block) {
    member.block->listed_at = volumes->blocks.read;
    member.block->is.was_over_rdma |= is_rdma;
    member.block->is.was_elsewhere |= !is_rdma;
  }
}

void volumes_add(struct volumes *volumes, const struct record *record) {
  FOR_EACH (disk, &record->disks) {
    const char *name = disk->volume[0] ? disk->volume : record->session.name;
    struct member member = {.path.status = disk->status,
                            .disk = disk->name[0] ? disk->name : NULL,
                            .block =
                                blocks_find(&volumes->blocks, disk->volume)};
    memcpy(member.path.state, disk->state, sizeof disk->state);
    add_member(volumes, record, name, member);
  }
  if (!record->scsi_host[0])
    return;
  const struct record **host =
      map_get(&volumes->hosts, record->scsi_host, strlen(record->scsi_host),
              sizeof(struct record *));
  if (host)
    *host = record;
}

/* iSER and SRP have a SCSI host for each session. */
static int add_scsi_disk(struct volumes *volumes, struct block *block) {
  struct member member = {.disk = block->name, .block = block};

  const struct record **host = map_find(&volumes->hosts, block->is.scsi_host,
                                        strlen(block->is.scsi_host));
  int status = host ? read_disk_state(block, &member.path) : -ENOENT;
  if (status == -ENOENT)
    return 0;
  add_member(volumes, *host, block->name, member);
  return status;
}

/* A map is a volume even when none of its paths is ours, or it has none. */
static int add_blocks(struct volumes *volumes) {
  int status = 0;

  FOR_EACH_VALUE (struct block, block, &volumes->blocks.by_name) {
    if (!block->is_present)
      continue;
    int disk_status = add_scsi_disk(volumes, block);
    status = status ? status : disk_status;
    struct known_volume *map = block->is.kind == BLOCK_MULTIPATH
                                   ? get(volumes, block->is.label, block)
                                   : NULL;
    if (map)
      map->is_listed = true;
  }
  map_clear(&volumes->hosts);
  return status;
}

/* A namespace has no disk until one of its paths has been accessible. */
static void take_wwid(struct known_volume *known) {
  known->wwid[0] = '\0';
  if (known->block && known->block->is_present)
    snprintf(known->wwid, WWID_SIZE, "%s", known->block->is.wwid);
  else if (known->members.count && known->members.items[0].disk)
    sysfs_text(known->wwid, WWID_SIZE, AT_FDCWD, BLOCKS "%s/wwid",
               known->members.items[0].disk);
}

static size_t count_paths(const struct known_volume *known,
                          enum path_status status) {
  size_t count = 0;

  FOR_EACH (member, &known->members)
    count += member->path.status == status;
  return count;
}

static bool has_stopped(const struct known_volume *known) {
  return !count_paths(known, PATH_USABLE) &&
         !count_paths(known, PATH_UNREADABLE);
}

static bool is_troubled(const struct known_volume *known) {
  return has_stopped(known) || count_paths(known, PATH_DOWN) ||
         count_paths(known, PATH_FAILED);
}

static void follow(struct volumes *volumes, struct known_volume *known) {
  struct usage *usage = &known->volume.usage;

  usage_follow(&volumes->blocks, known->block, usage, &known->mounted);
  usage->is_open &= is_troubled(known);
}

/* Open files are looked for only when nothing else shows that a disk in trouble
 * is in use. A first read cannot know what went before it. */
static void follow_listed(struct volumes *volumes) {
  bool do_programs_matter = volumes->had_any_open || volumes->blocks.read == 1;

  FOR_EACH_VALUE (struct known_volume, known, &volumes->by_name) {
    do_programs_matter |=
        known->block && known->was_over_rdma && !known->is_over_rdma;
    if (!known->is_listed)
      continue;
    if (known->block && known->block->is.kind == BLOCK_MULTIPATH)
      join_multipath(known);
    take_wwid(known);
    follow(volumes, known);
    do_programs_matter |= known->block && known->is_over_rdma &&
                          !usage_is_any(&known->volume.usage) &&
                          is_troubled(known);
  }
  if (!do_programs_matter)
    return;
  usage_find_open(&volumes->blocks);
  FOR_EACH_VALUE (struct known_volume, known, &volumes->by_name)
    if (known->is_listed && !usage_is_any(&known->volume.usage))
      follow(volumes, known);
}

/* A disk is still there for a moment after its session, and on Linux 5.10 an
 * NVMe disk stays, with no path, for as long as it is in use. */
static bool has_gone(const struct volumes *volumes, const struct block *block,
                     bool is_whole) {
  if (block->is.kind != BLOCK_DISK ||
      block->listed_at == volumes->blocks.read || block_multipath(block))
    return false;
  return !block->is_present || block->is.was_over_rdma ||
         (block->is.is_on_fabric && volumes->has_nvme && is_whole);
}

static void add_orphans(struct volumes *volumes, bool is_whole) {
  FOR_EACH_VALUE (struct block, block, &volumes->blocks.by_name) {
    if (!has_gone(volumes, block, is_whole))
      continue;
    struct known_volume *known = get(volumes, block->name, block);
    if (!known || known->is_listed)
      continue;
    follow(volumes, known);
    known->is_orphan = usage_is_any(&known->volume.usage);
  }
}

static void drop(struct volumes *volumes, struct known_volume *known) {
  usage_clear(&known->volume.usage);
  free(known->members.items);
  free(known->mounted.items);
  free(known->paths.items);
  map_remove(&volumes->by_name, known);
}

/* sysfs lists them in no order. */
static int by_name(const void *a, const void *b) {
  return strverscmp(((const struct member *)a)->path.name,
                    ((const struct member *)b)->path.name);
}

static void describe(struct known_volume *known) {
  struct volume *volume = &known->volume;

  array_sort(&known->members, by_name);
  known->paths.count = 0;
  volume->target = "";
  FOR_EACH (member, &known->members) {
    array_push(&known->paths, member->path);
    if (!*volume->target && (member->path.session || !known->is_over_rdma))
      volume->target = member->target;
  }
  volume->name = map_key(known);
  volume->wwid = known->wwid[0] ? known->wwid : NULL;
  volume->paths = known->paths.items;
  volume->path_count = known->paths.count;
  /* An NFS mount is named by its mount point. */
  if (*volume->name == '/')
    strings_add(&volume->usage.mounts, volume->name);
}

int volumes_follow(struct volumes *volumes, struct mount_table *table,
                   bool is_whole) {
  if (volumes->has_disks)
    blocks_follow_mounts(&volumes->blocks, table);
  int status = add_blocks(volumes);
  follow_listed(volumes);
  join_by_wwid(&volumes->by_name);
  add_orphans(volumes, is_whole);

  volumes->had_any_open = false;
  FOR_EACH_VALUE (struct known_volume, known, &volumes->by_name) {
    struct usage *usage = &known->volume.usage;

    if (!known->is_listed && !known->is_orphan) {
      drop(volumes, known);
      continue;
    }
    describe(known);
    gave_up_check(&volumes->blocks, &known->mounted, table, usage);
    known->array = usage->is_held ? arrays_find(&volumes->blocks, known->block,
                                                has_stopped(known))
                                  : NULL;
    /* md sends no uevent as it drops a leg, or becomes whole again. */
    volumes->blocks.is_settled &= !(known->is_orphan && known->array);
    volumes->had_any_open |= usage->is_open;
  }
  return status;
}

static struct orphan orphan_of(const struct volumes *volumes,
                               const struct known_volume *known) {
  const struct identity *is = &known->block->is;
  bool is_likely_ours = volumes->has_nvme &&
                        strncmp(known->volume.name, "nvme", 4) == 0 &&
                        (is->was_over_rdma || !is->was_elsewhere);

  return (struct orphan){.name = known->volume.name,
                         .module = is_likely_ours ? nvme_consumer.module : NULL,
                         .usage = known->volume.usage};
}

void volumes_publish(const struct volumes *volumes, struct storage *storage) {
  storage->volumes.count = storage->other_volumes.count = 0;
  storage->orphans.count = 0;
  FOR_EACH_VALUE (struct known_volume, known, &volumes->by_name) {
    known->volume.is_spare = known->rank > 1;
    if (known->array) {
      known->volume.usage.array = known->array->is.label;
      known->volume.usage.spare_legs = array_spare_legs(known->array);
    }
    if (known->is_orphan)
      array_push(&storage->orphans, orphan_of(volumes, known));
    else if (known->is_over_rdma)
      array_push(&storage->volumes, known->volume);
    else
      array_push(&storage->other_volumes, known->volume);
  }
}

void volumes_clear(struct volumes *volumes) {
  FOR_EACH_VALUE (struct known_volume, known, &volumes->by_name)
    drop(volumes, known);
  blocks_clear(&volumes->blocks);
}
