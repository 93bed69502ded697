#include "hidden_mounts.h"

#include "source/rdma/owners/proc.h"
#include "source/sysfs.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* The oldest process in a namespace, which is the likeliest to last as long. */
struct resident {
  uint32_t pid;
  nanoseconds started;
};

struct hidden {
  bool is_expected; /* in this read, as is the next */
  bool is_mounted;
  nanoseconds since;
  nanoseconds search_at;
  /* Once it has been found. */
  struct mount_entry entry;
  string_list texts;
};

void hidden_mounts_expect(struct hidden_mounts *hidden,
                          const struct mount_table *table, dev_t device) {
  struct hidden *each =
      mount_table_has_device(table, device)
          ? NULL
          : map_get(&hidden->by_device, &device, sizeof device, sizeof *each);

  if (each)
    each->is_expected = true;
}

/* Of this process if `pid` is 0. Gives 0 if it has gone, or may not be seen. */
static uint64_t namespace_of(uint32_t pid) {
  char path[sizeof "/proc/4294967295/ns/mnt"] = "/proc/self/ns/mnt";
  char link[32] = "";

  if (pid)
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/ns/mnt", pid);
  return readlinkat(AT_FDCWD, path, link, sizeof link - 1) < 0
             ? 0
             : strtoull(link + strlen("mnt:["), NULL, 10);
}

/* A process may end, or be closed to us. Only want of resources is a failure.
 */
static int failure_among(int status) {
  return status == -EMFILE || status == -ENFILE || status == -ENOMEM ? status
                                                                     : 0;
}

static int find_residents(struct map *residents) {
  uint64_t own = namespace_of(0);
  struct sysfs_list processes;

  sysfs_list_open(&processes, AT_FDCWD, "/proc");
  while (sysfs_list_next(&processes)) {
    uint32_t pid = (uint32_t)strtoul(processes.name, NULL, 10);
    uint64_t namespace = namespace_of(pid);
    struct resident fresh = {.pid = pid};

    if (!namespace || namespace == own)
      continue;
    int status = proc_read_thread_start(pid, pid, &fresh.started);
    sysfs_list_note(&processes, failure_among(status));
    if (status)
      continue;
    struct resident *oldest =
        map_get(residents, &namespace, sizeof namespace, sizeof *oldest);
    if (oldest && (!oldest->pid || fresh.started < oldest->started))
      *oldest = fresh;
  }
  return failure_among(sysfs_list_close(&processes));
}

static int by_age(const void *a, const void *b) {
  return COMPARE(((const struct resident *)a)->started,
                 ((const struct resident *)b)->started);
}

static void forget(struct hidden *each) {
  strings_clear(&each->texts);
  *each = (struct hidden){.is_expected = each->is_expected};
}

static void take(struct hidden *each, const struct mount_entry *entry,
                 const char *point, uint32_t pid) {
  if (!strings_add(&each->texts, point) ||
      !strings_add(&each->texts, entry->type) ||
      !strings_add(&each->texts, entry->source) ||
      !strings_add(&each->texts, entry->options)) {
    forget(each);
    return;
  }
  each->entry = *entry;
  each->entry.point = each->texts.items[0];
  each->entry.type = each->texts.items[1];
  each->entry.source = each->texts.items[2];
  each->entry.options = each->texts.items[3];
  each->entry.pid = pid;
}

/* Marks the mounts that are still there. A search takes new ones too. */
static int read_namespace(struct hidden_mounts *hidden, uint32_t pid,
                          bool is_a_search) {
  struct mount_table theirs = {0};
  char point[PATH_MAX];

  int status = mount_table_read_other(&theirs, pid);
  FOR_EACH (entry, &theirs.entries) {
    struct hidden *each =
        map_find(&hidden->by_device, &entry->device, sizeof entry->device);
    if (!each)
      continue;
    snprintf(point, sizeof point, OTHER_ROOT "%s", pid, entry->point);
    if (is_a_search && !each->entry.pid)
      take(each, entry, point, pid);
    each->is_mounted |= each->entry.pid &&
                        strcmp(each->entry.point, point) == 0 &&
                        strcmp(each->entry.source, entry->source) == 0;
  }
  mount_table_clear(&theirs);
  return failure_among(status);
}

/* To be told of changes, a table would have to be kept open. */
static int check_known(struct hidden_mounts *hidden) {
  int status = 0;

  FOR_EACH_VALUE (struct hidden, each, &hidden->by_device)
    each->is_mounted = false;
  FOR_EACH_VALUE (struct hidden, each, &hidden->by_device)
    if (status == 0 && each->entry.pid && each->is_expected &&
        !each->is_mounted)
      status = read_namespace(hidden, each->entry.pid, false);
  return status;
}

/* Later namespaces may hold mere copies, and for less time. */
static int search(struct hidden_mounts *hidden) {
  struct map by_namespace = {0};
  ARRAY(struct resident) residents = {0};

  int status = find_residents(&by_namespace);
  FOR_EACH_VALUE (struct resident, resident, &by_namespace)
    array_push(&residents, *resident);
  array_sort(&residents, by_age);
  FOR_EACH (resident, &residents)
    if (status == 0 && !memory_ran_out())
      status = read_namespace(hidden, resident->pid, true);
  free(residents.items);
  map_clear(&by_namespace);
  return status;
}

/* One that is not found may be still being mounted, or have been unmounted
 * lazily. So the pauses between searches for it double. */
static bool is_due(struct hidden *each, nanoseconds now) {
  if (each->entry.pid || now < each->search_at)
    return false;
  each->since = each->since ? each->since : now;
  each->search_at = now + (now - each->since);
  return true;
}

static void publish(const struct hidden_mounts *hidden,
                    struct mount_table *table) {
  mount_table_drop_others(table);
  FOR_EACH_VALUE (struct hidden, each, &hidden->by_device)
    if (each->entry.pid)
      array_push(&table->entries, each->entry);
}

int hidden_mounts_update(struct hidden_mounts *hidden,
                         struct mount_table *table, nanoseconds now) {
  bool needs_search = hidden->has_failed;
  bool has_lost_one = false;

  int status = check_known(hidden);
  FOR_EACH_VALUE (struct hidden, each, &hidden->by_device) {
    if (each->entry.pid &&
        (!each->is_expected || (!each->is_mounted && status == 0))) {
      forget(each);
      has_lost_one = true;
    }
    if (!each->is_expected) {
      map_remove(&hidden->by_device, each);
      continue;
    }
    needs_search |= is_due(each, now);
    each->is_expected = false;
  }
  if (needs_search && status == 0)
    status = search(hidden);
  if (has_lost_one || needs_search)
    publish(hidden, table);
  hidden->has_failed = status || memory_ran_out();
  return status;
}

void hidden_mounts_clear(struct hidden_mounts *hidden) {
  FOR_EACH_VALUE (struct hidden, each, &hidden->by_device)
    forget(each);
  map_clear(&hidden->by_device);
}
