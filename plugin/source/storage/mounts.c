#include "mounts.h"

#include <libmount.h>
#include <limits.h>
#include <sys/sysmacros.h>

enum { NFS_PORT = 2049 };

static void get_option(char *text, size_t size, const struct mount_entry *entry,
                       const char *name) {
  char *value = NULL;
  size_t length = 0;

  mnt_optstr_get_option(entry->options, name, &value, &length);
  snprintf(text, size, "%.*s", (int)length, value ? value : "");
}

/* False unless it is over RDMA. */
static bool parse_options(const struct mount_entry *entry,
                          struct mount *mount) {
  char protocol[8];
  char port[8];

  get_option(protocol, sizeof protocol, entry, "proto");
  get_option(port, sizeof port, entry, "port");
  get_option(mount->address, sizeof mount->address, entry, "addr");
  mount->port = (uint16_t)strtoul(port, NULL, 10);
  /* Version 4 leaves out the port of plain NFS. */
  if (!port[0] && strcmp(entry->type, "nfs4") == 0)
    mount->port = NFS_PORT;
  if (mount->port == 0)
    mount->port = NFS_RDMA_PORT;
  return strcmp(protocol, "rdma") == 0 || strcmp(protocol, "rdma6") == 0;
}

/* A bind has the device of an earlier mount, and its source or one beneath it.
 * Gives the place of that mount in `sources`, which is empty if there is none.
 */
static struct mount **find_source(struct map *sources,
                                  const struct mount_entry *entry) {
  char key[PATH_MAX];

  snprintf(key, sizeof key, "%u %s", minor(entry->device), entry->source);
  size_t length = strlen(key);
  length -= key[length - 1] == '/';
  for (size_t end = 1; end < length; end++)
    if (key[end] == '/' && map_find(sources, key, end))
      return map_find(sources, key, end);
  return map_get(sources, key, length, sizeof(struct mount *));
}

static bool is_under_any(const string_list *folders, const char *point) {
  FOR_EACH (folder, folders) {
    size_t length = strlen(*folder);
    if (strncmp(point, *folder, length) == 0 &&
        (point[length] == '/' || !point[length]))
      return true;
  }
  return false;
}

static void add_mount(struct mounts *mounts, struct map *sources,
                      const string_list *automounts,
                      const struct mount_entry *entry) {
  struct mount fresh = {.device = entry->device, .pid = entry->pid};

  if (strncmp(entry->type, "nfs", 3) != 0 || !parse_options(entry, &fresh))
    return;
  struct mount **source = find_source(sources, entry);
  if (source && !*source) {
    struct mount *kept = map_get(&mounts->by_folder, entry->point,
                                 strlen(entry->point) + 1, sizeof *kept);
    if (!kept)
      return;
    snprintf(fresh.export, sizeof fresh.export, "%s", entry->source);
    fresh.is_automount = is_under_any(automounts, entry->point);
    fresh.needs_ticket = strstr(entry->options, "sec=krb5") != NULL;
    fresh.points = kept->points;
    if (kept->device == fresh.device)
      fresh.io = kept->io;
    *kept = fresh;
    *source = kept;
  }
  if (source)
    strings_add(&(*source)->points, entry->point);
}

static void find_mixed_ports(struct mounts *mounts) {
  struct map ports = {0};

  mounts->has_mixed_ports = false;
  FOR_EACH_VALUE (struct mount, mount, &mounts->by_folder) {
    uint16_t *port =
        map_get(&ports, mount->address, strlen(mount->address), sizeof *port);
    if (!port)
      continue;
    mounts->has_mixed_ports |= *port && *port != mount->port;
    *port = mount->port;
  }
  map_clear(&ports);
}

/* The client lists its file systems, in whichever mount namespace they are:
 * v4 c0000207 4e51 0:45 ... */
int mounts_expect(struct hidden_mounts *hidden,
                  const struct mount_table *table) {
  char line[256];
  char number[16];

  FILE *volumes = fopen("/proc/self/net/nfsfs/volumes", "re");
  if (!volumes)
    return errno == ENOENT ? 0 : -errno;
  while (fgets(line, sizeof line, volumes))
    if (sscanf(line, "v%*s %*s %*s 0:%15[0-9]", number) == 1)
      hidden_mounts_expect(hidden, table,
                           makedev(0, (unsigned)strtoul(number, NULL, 10)));
  int status = ferror(volumes) ? -EIO : 0;
  fclose(volumes);
  return status;
}

void mounts_update(struct mounts *mounts, const struct mount_table *table) {
  struct map sources = {0};
  string_list automounts = {0};

  if (mounts->generation == table->generation)
    return;
  FOR_EACH_VALUE (struct mount, mount, &mounts->by_folder)
    strings_clear(&mount->points);
  FOR_EACH (entry, &table->entries) {
    if (strcmp(entry->type, "autofs") == 0)
      strings_add(&automounts, entry->point);
    add_mount(mounts, &sources, &automounts, entry);
  }
  map_sweep(&mounts->by_folder);
  FOR_EACH_VALUE (struct mount, mount, &mounts->by_folder)
    strings_sort(&mount->points);
  find_mixed_ports(mounts);
  map_clear(&sources);
  strings_clear(&automounts);
  mounts->generation = memory_ran_out() ? 0 : table->generation;
}

void mounts_clear(struct mounts *mounts) {
  FOR_EACH_VALUE (struct mount, mount, &mounts->by_folder)
    strings_clear(&mount->points);
  map_clear(&mounts->by_folder);
}
