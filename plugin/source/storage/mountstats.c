#include "mounts.h"

#include <libmount.h>
#include <limits.h>

static bool is_among(const char *name, const char *const *names) {
  while (*names && strcmp(name, *names) != 0)
    names++;
  return *names != NULL;
}

/* `field` has the requests, transmissions, timeouts, bytes sent and received,
 * milliseconds queued, on the wire and in all, and since Linux 5.3 the errors.
 */
static void add_operation(uint64_t *count, const char *name,
                          const uint64_t *field) {
  static const char *const of_lease[] = {"SEQUENCE", "RENEW",
                                         "BIND_CONN_TO_SESSION", NULL};
  static const char *const introductions[] = {"EXCHANGE_ID", "SETCLIENTID",
                                              NULL};
  static const char *const of_handle[] = {
      "READ", "WRITE", "COMMIT", "GETATTR", "ACCESS", "STATFS", "FSSTAT", NULL};
  uint64_t errors = field[8];

  count[NFS_ENDED] += field[0];
  if (is_among(name, of_lease))
    return;
  count[NFS_ANSWER_BYTES] += field[4];
  count[NFS_MILLISECONDS] += field[6];
  count[NFS_INTRODUCTIONS] += is_among(name, introductions) ? field[0] : 0;
  count[NFS_SUCCESSES] += field[0] - errors;
  count[NFS_ERRORS] += errors;
  count[NFS_HANDLE_ERRORS] += is_among(name, of_handle) ? errors : 0;
  for (int kind = 0; kind < TRANSFER_COUNT; kind++)
    if (strcmp(name, of_handle[kind]) == 0) {
      count[NFS_TRANSFERS + kind] += field[0];
      count[NFS_TRANSFER_ERRORS + kind] += errors;
    }
}

static void add_line(struct mountstats *stats, char *line) {
  enum { CONNECTS = 2, IDLE = 4, SENDS, RECEIVES, STRAY_RECEIVES };
  uint64_t field[32] = {0};
  size_t fields = 0;

  const char *name = strsep(&line, ":");
  /* Most operations have never been used. */
  if (!line || strncmp(line, " 0 ", 3) == 0)
    return;
  name += strspn(name, "\t ");
  line += strncmp(line, "\trdma", 5) == 0 ? 5 : 0;
  for (char *end; fields < LENGTH(field); line = end, fields++) {
    field[fields] = strtoull(line, &end, 10);
    if (end == line)
      break;
  }

  if (strcmp(name, "xprt") == 0) {
    stats->count[NFS_RECONNECTS] += field[CONNECTS] - (field[CONNECTS] > 0);
    stats->count[NFS_SENDS] += field[SENDS];
    stats->count[NFS_RECEIVES] += field[RECEIVES] + field[STRAY_RECEIVES];
    stats->idle_seconds += field[IDLE];
  } else if (strcmp(name, "events") == 0) {
    for (size_t i = 0; i < fields; i++)
      stats->count[NFS_CALLS] += field[i];
  } else if (*name >= 'A' && *name <= 'Z' && fields) {
    add_operation(stats->count, name, field);
  }
}

/* device server:/data mounted on /data with fstype nfs4 statvers=1.1 */
static struct mount *find_mount(struct map *by_folder, uint32_t pid,
                                const char *line) {
  char path[PATH_MAX];

  const char *point = strstr(line, " mounted on ");
  if (!point || !strstr(point, " with fstype nfs"))
    return NULL;
  char *folder = memory_checked(mnt_unmangle(point + strlen(" mounted on ")));
  if (!folder)
    return NULL;
  if (pid)
    snprintf(path, sizeof path, OTHER_ROOT "%s", pid, folder);
  else
    snprintf(path, sizeof path, "%s", folder);
  free(folder);
  return map_find(by_folder, path, strlen(path) + 1);
}

/* The file lists every mount of a namespace, and is made as it is read. So
 * reading ends after the last that matters. */
static int read_namespace(struct map *by_folder, uint32_t pid, size_t left) {
  char path[sizeof "/proc/4294967295/mountstats"] = "/proc/self/mountstats";
  struct mountstats *stats = NULL;
  char *line = NULL;
  size_t size = 0;

  if (pid)
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/mountstats", pid);
  FILE *file = fopen(path, "re");
  if (!file)
    return pid ? 0 : -errno; /* another process may just have ended */
  while (getline(&line, &size, file) > 0) {
    if (*line == '\t' && stats)
      add_line(stats, line);
    if (*line == '\t' || *line == '\n')
      continue;
    if (left == 0)
      break;
    struct mount *mount = find_mount(by_folder, pid, line);
    stats = mount ? &mount->io.fresh : NULL;
    if (stats) {
      left -= !stats->is_known;
      *stats = (struct mountstats){.is_known = true};
    }
  }
  int status = ferror(file) ? -EIO : 0;
  free(line);
  fclose(file);
  return status;
}

int mountstats_read(struct map *by_folder) {
  struct map counts = {0}; /* of mounts, by pid */
  int status = 0;

  FOR_EACH_VALUE (struct mount, mount, by_folder) {
    size_t *count =
        map_get(&counts, &mount->pid, sizeof mount->pid, sizeof *count);
    if (count)
      ++*count;
    mount->io.fresh.is_known = false;
  }
  FOR_EACH_VALUE (size_t, count, &counts) {
    uint32_t pid;
    memcpy(&pid, map_key(count), sizeof pid);
    status = status ? status : read_namespace(by_folder, pid, *count);
  }
  map_clear(&counts);
  return status;
}
