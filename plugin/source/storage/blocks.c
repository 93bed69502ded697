#include "blocks.h"

#include "../sysfs.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static bool is_disk_name(const char *name) {
  return text_begins(name, "sd") || text_begins(name, "nvme");
}

/* The length of the disk's name in sda1, nvme0n1p1 or md0p1; or 0. */
static size_t disk_name_length(const char *name) {
  size_t length = strlen(name);

  while (length && isdigit((unsigned char)name[length - 1]))
    length--;
  if (length < 3 || !name[length])
    return 0;
  if (text_begins(name, "sd"))
    return length;
  return name[length - 1] == 'p' && isdigit((unsigned char)name[length - 2])
             ? length - 1
             : 0;
}

static void stack(struct block *lower, struct block *upper) {
  FOR_EACH (known, &upper->lower)
    if (*known == lower)
      return;
  if (lower && array_push(&upper->lower, lower))
    array_push(&lower->upper, upper);
}

/* Finds or adds one, and keeps it and its disk from the next sweep. */
/* NOLINTNEXTLINE(misc-no-recursion): each call shortens the name */
static struct block *get(struct blocks *blocks, const char *name) {
  char disk[BLOCK_NAME_SIZE];

  struct block *block =
      map_get(&blocks->by_name, name, strlen(name) + 1, sizeof *block);
  if (!block)
    return NULL;
  block->name = map_key(block);
  if (!block->is.label[0])
    snprintf(block->is.label, LABEL_SIZE, "%s", name);
  snprintf(disk, sizeof disk, "%.*s", (int)disk_name_length(name), name);
  if (disk[0]) {
    block->is.kind = BLOCK_PARTITION;
    stack(get(blocks, disk), block);
  }
  return block;
}

struct block *blocks_find(const struct blocks *blocks, const char *name) {
  return map_find(&blocks->by_name, name, strlen(name) + 1);
}

struct block *blocks_refer(struct blocks *blocks, const char *name) {
  return is_disk_name(name) ? get(blocks, name) : blocks_find(blocks, name);
}

struct block *blocks_refer_by_path(struct blocks *blocks, const char *path,
                                   bool may_have_gone) {
  if (text_begins(path, "/dev/mapper/"))
    FOR_EACH_VALUE (struct block, block, &blocks->by_name)
      if (strcmp(block->is.label, path + strlen("/dev/mapper/")) == 0)
        return block;
  if (!text_begins(path, "/dev/"))
    return NULL;
  /* A controller, nvme0, has a node too. */
  const char *name = path + strlen("/dev/");
  return may_have_gone && (text_begins(name, "sd") || strchr(name + 1, 'n'))
             ? blocks_refer(blocks, name)
             : blocks_find(blocks, name);
}

struct block *block_multipath(const struct block *disk) {
  FOR_EACH (upper, &disk->upper)
    if ((*upper)->is.kind == BLOCK_MULTIPATH)
      return *upper;
  return NULL;
}

/* With native multipath a local disk too is virtual, under its subsystem. */
static bool has_local_controller(int folder, const char *name) {
  struct sysfs_list subsystem;
  char transport[8] = "";

  sysfs_list_open(&subsystem, folder, "%s/device", name);
  while (!transport[0] && sysfs_list_next(&subsystem))
    if (text_begins(subsystem.name, "nvme"))
      sysfs_text(transport, sizeof transport, subsystem.folder, "%s/transport",
                 subsystem.name);
  sysfs_list_close(&subsystem);
  return strcmp(transport, "pcie") == 0;
}

/* ../../devices/platform/host3/session1/target3:0:0/3:0:0:0/block/sda */
static int locate(int folder, const char *name, struct identity *is) {
  char link[PATH_MAX];

  ssize_t length = readlinkat(folder, name, link, sizeof link - 1);
  if (length < 0)
    return -errno;
  link[length] = '\0';

  const char *target = strstr(link, "/target");
  if (text_begins(name, "nvme")) {
    is->transport = "nvme";
    is->is_on_fabric =
        strstr(link, "/virtual/") && !has_local_controller(folder, name);
    is->was_elsewhere = !is->is_on_fabric;
  } else if (target) {
    is->transport = strstr(link, "/session")  ? "tcp"
                    : strstr(link, "/rport-") ? "fc"
                                              : "scsi";
    snprintf(is->scsi_host, sizeof is->scsi_host, "host%u",
             (unsigned)strtoul(target + strlen("/target"), NULL, 10));
  }
  return 0;
}

static int identify(const struct sysfs_list *entry, struct identity *is) {
  char number[32];
  char *end;

  /* A path of native NVMe multipath has no number. */
  int status =
      sysfs_text(number, sizeof number, entry->folder, "%s/dev", entry->name);
  if (status)
    return status;
  *is = (struct identity){.inode = entry->inode, .transport = "other"};
  unsigned major_number = (unsigned)strtoul(number, &end, 10);
  is->number = makedev(major_number, (unsigned)strtoul(end + !!*end, NULL, 10));
  return is_disk_name(entry->name) && !disk_name_length(entry->name)
             ? locate(entry->folder, entry->name, is)
             : 0;
}

/* multipathd puts a digit for the type of a SCSI WWID where sysfs has a word.
 */
static void take_wwid_from_uuid(struct identity *is, const char *id) {
  const char *type = *id == '3' ? "naa." : *id == '2' ? "eui." : "";

  snprintf(is->wwid, WWID_SIZE, "%s%s", type, id + !!*type);
}

static int read_map(const struct sysfs_list *entry, struct identity *is) {
  char uuid[LABEL_SIZE + 2];

  int status =
      sysfs_text(uuid, sizeof uuid, entry->folder, "%s/dm/uuid", entry->name);
  if (status)
    return status;
  is->kind = text_begins(uuid, "mpath-") ? BLOCK_MULTIPATH
             : text_begins(uuid, "part") ? BLOCK_PARTITION
                                         : BLOCK_STACKED;
  if (is->kind == BLOCK_MULTIPATH && !is->wwid[0])
    take_wwid_from_uuid(is, uuid + strlen("mpath-"));
  return sysfs_text(is->label, LABEL_SIZE, entry->folder, "%s/dm/name",
                    entry->name);
}

/* The link to a disk that has gone stays, and dangles. */
static int read_lower(struct blocks *blocks, const struct sysfs_list *entry,
                      struct block *block) {
  struct sysfs_list slaves;

  sysfs_list_open(&slaves, entry->folder, "%s/slaves", entry->name);
  while (sysfs_list_next(&slaves))
    stack(get(blocks, slaves.name), block);
  if (block->is.kind == BLOCK_DISK && block->lower.count)
    block->is.kind = BLOCK_STACKED;
  return sysfs_list_close(&slaves);
}

/* The kernel answers from memory. Some SCSI disks have none, and say ENXIO. */
static int read_wwid(const struct sysfs_list *entry, struct identity *is) {
  int status = sysfs_text(is->wwid, WWID_SIZE, entry->folder, "%s/%swwid",
                          entry->name, is->scsi_host[0] ? "device/" : "");
  return status == -ENXIO || status == -EINVAL || status == -ENODATA ? 0
                                                                     : status;
}

static int read_block(struct blocks *blocks, const struct sysfs_list *entry) {
  struct block *block = blocks_find(blocks, entry->name);
  struct identity fresh;

  bool is_new = !block || block->is.inode != entry->inode;
  int status = is_new ? identify(entry, &fresh) : 0;
  if (status || !(block = get(blocks, entry->name)))
    return status;
  if (is_new) {
    block->is = fresh;
    get(blocks, entry->name);
  }
  block->is_present = true;

  if (disk_name_length(entry->name))
    return 0;
  if (is_disk_name(entry->name))
    return block->is.wwid[0] ? 0 : read_wwid(entry, &block->is);
  status = text_begins(entry->name, "dm-") ? read_map(entry, &block->is) : 0;
  return status ? status : read_lower(blocks, entry, block);
}

static void detach(struct block *block) {
  free(block->lower.items);
  free(block->upper.items);
  free(block->mounts.items);
  block->lower = block->upper = (block_list){0};
  memset(&block->mounts, 0, sizeof block->mounts);
  block->is_present = false;
}

struct leg {
  struct block *disk;
  struct block *array;
};

/* udev takes a leg that has gone out of its array at once. It stays here for as
 * long as the array is short of one, so that its loss is not taken as planned.
 */
static void keep_if_missed(struct blocks *blocks, const struct leg *leg) {
  uint64_t missing = 0;

  if (!leg->disk->is_present &&
      sysfs_number(&missing, AT_FDCWD, BLOCKS "%s/md/degraded",
                   leg->array->name) == 0 &&
      missing)
    stack(get(blocks, leg->disk->name), leg->array);
}

static int scan(struct blocks *blocks) {
  ARRAY(struct leg) legs = {0};
  struct sysfs_list class;

  FOR_EACH_VALUE (struct block, block, &blocks->by_name) {
    if (block->is.kind == BLOCK_STACKED && text_begins(block->name, "md"))
      FOR_EACH (lower, &block->lower)
        array_push(&legs, (struct leg){*lower, block});
    detach(block);
  }
  sysfs_list_open(&class, AT_FDCWD, BLOCKS);
  while (sysfs_list_next(&class))
    sysfs_list_note(&class, read_block(blocks, &class));
  FOR_EACH (leg, &legs)
    keep_if_missed(blocks, leg);
  free(legs.items);
  return sysfs_list_close(&class);
}

/* btrfs gives its mounts a number that no device has. */
static struct block *find_mounted(struct blocks *blocks,
                                  const struct map *by_number,
                                  const struct mount_entry *mount) {
  if (major(mount->device) == 0)
    return strcmp(mount->type, "btrfs") == 0
               ? blocks_refer_by_path(blocks, mount->source, true)
               : NULL;

  struct block **known =
      map_find(by_number, &mount->device, sizeof mount->device);
  if (known)
    return get(blocks, (*known)->name);
  struct block *named = blocks_refer_by_path(blocks, mount->source, true);
  return named && !named->is_present ? named : NULL;
}

static void attach_mounts(struct blocks *blocks,
                          const struct mount_table *table) {
  struct map by_number = {0};

  FOR_EACH_VALUE (struct block, block, &blocks->by_name) {
    struct block **known = map_get(&by_number, &block->is.number, sizeof(dev_t),
                                   sizeof(struct block *));
    if (known && (!*known || block->is_present))
      *known = block;
    block->mounts.count = 0;
  }
  FOR_EACH (mount, &table->entries) {
    struct block *block = find_mounted(blocks, &by_number, mount);
    if (block)
      array_push(&block->mounts, mount);
  }
  map_clear(&by_number);
  blocks->mounts_generation = table->generation;
}

void blocks_follow_mounts(struct blocks *blocks,
                          const struct mount_table *table) {
  if (blocks->mounts_generation != table->generation)
    attach_mounts(blocks, table);
}

/* Devices are looked at only after a uevent. A device is announced as gone just
 * before it goes, so the read after that looks once more. */
int blocks_update(struct blocks *blocks, const struct mount_table *table) {
  uint64_t event = 0;

  blocks->read++;
  bool is_quiet =
      sysfs_number(&event, AT_FDCWD, "/sys/kernel/uevent_seqnum") == 0 &&
      event == blocks->last_event;
  bool is_stale = !is_quiet || !blocks->is_settled;
  int status = is_stale ? scan(blocks) : 0;
  if (is_stale) {
    attach_mounts(blocks, table);
    map_sweep(&blocks->by_name);
  }

  blocks->is_settled = is_quiet && status == 0 && !memory_ran_out();
  blocks->last_event = event;
  return status;
}

void blocks_clear(struct blocks *blocks) {
  FOR_EACH_VALUE (struct block, block, &blocks->by_name)
    detach(block);
  map_clear(&blocks->by_name);
}
