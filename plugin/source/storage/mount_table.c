#include "mount_table.h"

#include <errno.h>
#include <libmount.h>
#include <poll.h>
#include <string.h>

#define MOUNTINFO "/proc/self/mountinfo"

static const char *or_empty(const char *text) { return text ? text : ""; }

static int add_entry(struct mount_table *table, struct libmnt_fs *line) {
  const struct mount_entry entry = {
      .point = or_empty(mnt_fs_get_target(line)),
      .type = or_empty(mnt_fs_get_fstype(line)),
      .source = or_empty(mnt_fs_get_source(line)),
      .options = or_empty(mnt_fs_get_fs_options(line)),
      .device = mnt_fs_get_devno(line),
      .is_meant_writable =
          strncmp(or_empty(mnt_fs_get_vfs_options(line)), "rw", 2) == 0};

  return array_push(&table->entries, entry) &&
                 map_get(&table->points, entry.point, strlen(entry.point), 0) &&
                 map_get(&table->devices, &entry.device, sizeof(dev_t), 0)
             ? 0
             : -ENOMEM;
}

static int parse(struct mount_table *table) {
  struct libmnt_iter *place = mnt_new_iter(MNT_ITER_FORWARD);
  struct libmnt_fs *line;

  rewind(table->file);
  table->parsed = mnt_new_table();
  int status = place && table->parsed ? 0 : -ENOMEM;
  if (status == 0 &&
      (mnt_table_parse_stream(table->parsed, table->file, MOUNTINFO) ||
       ferror(table->file)))
    status = -EIO;
  while (status == 0 && mnt_table_next_fs(table->parsed, place, &line) == 0)
    status = add_entry(table, line);
  mnt_free_iter(place);
  table->own_count = table->entries.count;
  return status;
}

static void free_entries(struct mount_table *table) {
  free(table->entries.items);
  map_clear(&table->points);
  map_clear(&table->devices);
  mnt_unref_table(table->parsed);
}

/* A host with containers can have thousands of mounts. So their table is read
 * only when the kernel says that it has changed. */
int mount_table_update(struct mount_table *table) {
  if (!table->file)
    table->file = fopen(MOUNTINFO, "re");
  if (!table->file)
    return errno == ENOENT ? 0 : -errno;

  struct pollfd change = {fileno(table->file), POLLPRI, 0};
  if (poll(&change, 1, 0) == 0 && table->is_current)
    return 0;

  struct mount_table fresh = {.file = table->file,
                              .generation = table->generation + 1,
                              .is_current = true};
  int status = parse(&fresh);
  for (size_t i = table->own_count; i < table->entries.count; i++)
    array_push(&fresh.entries, table->entries.items[i]);
  table->is_current = false;
  free_entries(status ? &fresh : table);
  if (status == 0)
    *table = fresh;
  return status;
}

void mount_table_drop_others(struct mount_table *table) {
  table->entries.count = table->own_count;
  table->generation++;
}

int mount_table_read_other(struct mount_table *table, uint32_t pid) {
  char path[sizeof "/proc/4294967295/mountinfo"];

  snprintf(path, sizeof path, "/proc/%" PRIu32 "/mountinfo", pid);
  table->file = fopen(path, "re");
  return table->file ? parse(table) : -errno;
}

void mount_table_clear(struct mount_table *table) {
  if (table->file)
    fclose(table->file);
  free_entries(table);
}

bool mount_table_has(const struct mount_table *table, const char *point) {
  return map_find(&table->points, point, strlen(point)) != NULL;
}

bool mount_table_has_device(const struct mount_table *table, dev_t device) {
  return map_find(&table->devices, &device, sizeof device) != NULL;
}
