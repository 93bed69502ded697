#include "configured.h"

#include "../../sysfs.h"
#include "parsers.h"

#include "base/hash.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

enum { MAX_WARNINGS_OF_A_FILE = 10, MAX_FILE_SIZE = 4 << 20 };

static const struct place {
  const char *path;
  void (*parse)(struct parsing *parsing, FILE *stream);
  unsigned depth; /* how many folders down its files may be */
} places[] = {
    {"/etc/fstab", parse_fstab, 0},
    {"/etc/iscsi/nodes", parse_iscsi_node, 3},
    {"/var/lib/iscsi/nodes", parse_iscsi_node, 3},
    {"/etc/nvme/discovery.conf", parse_nvme_discovery, 0},
    {"/etc/nvme/config.json", parse_nvme_json, 0},
};

/* Its key is its path. */
struct file {
  uint64_t stamp; /* of the version that the entries came from */
  ARRAY(struct configured) entries;
  struct map texts;
  bool is_listed;
};

struct parsing {
  struct file *file;
  string_list *warnings;
  unsigned warning_count;
};

static const char *keep(struct file *file, const char *text) {
  void *kept = text ? map_get(&file->texts, text, strlen(text) + 1, 0) : NULL;
  return kept ? map_key(kept) : NULL;
}

void parsed_entry(struct parsing *parsing, struct configured entry) {
  struct file *file = parsing->file;

  if (entry.host) {
    const char *start = entry.host + (entry.host[0] == '[');
    char bare[ENDPOINT_TEXT_SIZE];
    uint16_t port = entry.remote.port;

    snprintf(bare, sizeof bare, "%.*s", (int)strcspn(start, "]"), start);
    entry.remote = endpoint_from_text(bare);
    entry.remote.port = port;
  }
  entry.file = map_key(file);
  entry.mount = keep(file, entry.mount);
  entry.target = keep(file, entry.target);
  entry.host = keep(file, entry.host);
  if (!memory_ran_out())
    array_push(&file->entries, entry);
}

void parsed_badly(struct parsing *parsing, const char *format, ...) {
  struct error warning;
  char what[512];
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  error_set(&warning, "%s: skipping %s", (const char *)map_key(parsing->file),
            what);
  if (parsing->warning_count++ < MAX_WARNINGS_OF_A_FILE)
    strings_add(parsing->warnings, warning.text);
}

uint16_t port_from_text(const char *text) {
  char *end;
  unsigned long number = strtoul(text, &end, 10);

  return *end || number > UINT16_MAX ? 0 : (uint16_t)number;
}

static void drop(struct map *files, struct file *file) {
  free(file->entries.items);
  map_clear(&file->texts);
  map_remove(files, file);
}

static int look_at(const char *path, struct statx *status) {
  return statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, status) ? -errno : 0;
}

static uint64_t stamp_of(const struct statx *status) {
  const uint64_t facts[] = {status->stx_ino, status->stx_size,
                            (uint64_t)status->stx_ctime.tv_sec,
                            status->stx_ctime.tv_nsec};
  return hash_bytes(0, facts, sizeof facts);
}

static int read_file(struct map *files, const struct place *place,
                     const char *path, const struct statx *status,
                     struct storage *storage) {
  struct file *file = map_find(files, path, strlen(path) + 1);
  if (file && file->stamp == stamp_of(status)) {
    file->is_listed = true;
    return 0;
  }
  FILE *stream = fopen(path, "re");
  if (!stream)
    return -errno;

  file = map_get(files, path, strlen(path) + 1, sizeof *file);
  if (file) {
    struct parsing parsing = {file, &storage->warnings, 0};
    file->entries.count = 0;
    map_clear(&file->texts);
    if (status->stx_size > MAX_FILE_SIZE)
      parsed_badly(&parsing, "the file: it is larger than 4 MiB");
    else
      place->parse(&parsing, stream);
    file->is_listed = !ferror(stream) && !memory_ran_out();
    file->stamp = file->is_listed ? stamp_of(status) : 0;
  }
  fclose(stream);
  return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
static void visit(struct map *files, const struct place *place,
                  const char *path, unsigned depth, struct storage *storage) {
  struct statx status;

  int failure = look_at(path, &status);
  if (!failure && S_ISREG(status.stx_mode)) {
    failure = read_file(files, place, path, &status, storage);
  } else if (!failure && S_ISDIR(status.stx_mode) && depth) {
    struct sysfs_list list;
    char inner[PATH_MAX];

    sysfs_list_open(&list, AT_FDCWD, "%s", path);
    while (sysfs_list_next(&list))
      if (snprintf(inner, sizeof inner, "%s/%s", path, list.name) < PATH_MAX)
        visit(files, place, inner, depth - 1, storage);
    failure = sysfs_list_close(&list);
  }
  /* Only root may read open-iscsi's records, and others do without them. */
  storage->is_configuration_unknown |=
      failure && failure != -ENOENT && failure != -EACCES;
}

static bool is_named(const struct file *file, const char *point) {
  FOR_EACH (entry, &file->entries)
    if (strcmp(entry->mount, point) == 0)
      return true;
  return false;
}

static size_t length_without_slash(const char *text) {
  size_t length = strlen(text);
  return length - (length && text[length - 1] == '/');
}

/* If a symbolic link leads to a mount point, the table shows another path than
 * fstab does. To follow the link could block, so NFS is known by its export. */
static bool is_mounted(const struct file *file, const struct configured *entry,
                       const struct mount_table *mounts) {
  if (mount_table_has(mounts, entry->mount))
    return true;
  if (entry->kind != CONFIGURED_NFS)
    return false;

  size_t length = length_without_slash(entry->target);
  FOR_EACH (mount, &mounts->entries)
    if (!mount->pid && length_without_slash(mount->source) == length &&
        memcmp(mount->source, entry->target, length) == 0 &&
        !is_named(file, mount->point))
      return true;
  return false;
}

void configured_read(struct map *files, const struct mount_table *mounts,
                     struct storage *storage) {
  struct statx status;

  storage->configured.count = 0;
  storage->is_configuration_unknown = false;
  strings_clear(&storage->warnings);
  for (size_t i = 0; i < LENGTH(places); i++)
    visit(files, &places[i], places[i].path, places[i].depth, storage);

  FOR_EACH_VALUE (struct file, file, files) {
    if (!file->is_listed && look_at(map_key(file), &status) == -ENOENT) {
      drop(files, file);
      continue;
    }
    storage->is_configuration_unknown |= !file->is_listed;
    file->is_listed = false;
    FOR_EACH (entry, &file->entries) {
      entry->is_mounted = entry->mount && is_mounted(file, entry, mounts);
      array_push(&storage->configured, *entry);
    }
  }
}

void configured_clear(struct map *files, struct storage *storage) {
  FOR_EACH_VALUE (struct file, file, files)
    drop(files, file);
  free(storage->configured.items);
  strings_clear(&storage->warnings);
  free(storage->warnings.items);
}
