#include "proc.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Reads as much as fits, and ends it with a NUL. */
static bool read_text(int folder, const char *path, char *text, size_t size) {
  int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0)
    return false;

  ssize_t length;
  do
    length = read(fd, text, size - 1);
  while (length < 0 && errno == EINTR);
  close(fd);
  if (length <= 0)
    return false;
  text[length] = '\0';
  return true;
}

/* The kernel escapes newlines in the name that `status` begins with. */
static const char *status_field(const char *status, const char *label) {
  const char *line = strstr(status, label);
  return line ? line + strlen(label) : NULL;
}

bool proc_shares_our_numbering(void) {
  char status[16384]; /* NSpid follows the list of groups */
  if (!read_text(AT_FDCWD, "/proc/self/status", status, sizeof status))
    return false;

  /* One number for each namespace, from that of /proc down to ours. */
  const char *numbers = status_field(status, "\nNSpid:\t");
  if (!numbers)
    numbers = status_field(status, "\nPid:\t");
  char *end;
  return numbers && strtol(numbers, &end, 10) == getpid() && *end == '\n';
}

static bool read_start_time(int folder, uint32_t thread, nanoseconds *before) {
  enum { NAME_FIELD = 2, START_TIME_FIELD = 22 };
  char path[32];
  char stat[1024];

  /* The folder's own `stat` would add up every thread of the process. */
  snprintf(path, sizeof path, "task/%" PRIu32 "/stat", thread);
  if (!read_text(folder, path, stat, sizeof stat))
    return false;

  const char *field = strrchr(stat, ')'); /* the name may hold anything */
  for (int i = NAME_FIELD; field && i < START_TIME_FIELD; i++)
    field = strchr(field + 1, ' ');
  if (!field)
    return false;
  nanoseconds tick = SECOND / (nanoseconds)sysconf(_SC_CLK_TCK);
  *before = (strtoull(field, NULL, 10) + 1) * tick;
  return true;
}

static bool read_pid_and_name(int folder, struct thread_facts *facts) {
  char status[512];
  char path[32];

  if (!read_text(folder, "status", status, sizeof status))
    return false;
  const char *pid = status_field(status, "\nTgid:\t");
  if (!pid)
    return false;
  facts->pid = (uint32_t)strtoul(pid, NULL, 10);

  snprintf(path, sizeof path, "task/%" PRIu32 "/comm", facts->pid);
  if (!read_text(folder, path, facts->name, sizeof facts->name))
    return false;
  size_t length = strlen(facts->name);
  if (length && facts->name[length - 1] == '\n')
    facts->name[length - 1] = '\0';
  return true;
}

/* Turns lines of ID:CONTROLLERS:PATH into a run of paths, in place. */
static bool read_cgroups(int folder, struct thread_facts *facts) {
  char *text = facts->cgroups;
  char *out = text;

  /* A kernel without cgroups has no such file; a dead thread has no files. */
  if (!read_text(folder, "cgroup", text, sizeof facts->cgroups))
    return errno == ENOENT && faccessat(folder, "status", F_OK, 0) == 0;

  for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
    *end = '\0';
    const char *path = strstr(line, ":/");
    if (!path)
      continue;
    size_t size = (size_t)(end - path);
    memmove(out, path + 1, size);
    out += size;
  }
  facts->cgroups_size = (size_t)(out - text);
  return true;
}

bool proc_read_thread(uint32_t thread, bool want_cgroups,
                      struct thread_facts *facts) {
  char path[32];

  /* An open folder stays with its thread, even if the number is used again. */
  snprintf(path, sizeof path, "/proc/%" PRIu32, thread);
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0)
    return false;

  facts->cgroups_size = 0;
  bool found = read_start_time(folder, thread, &facts->started_before) &&
               read_pid_and_name(folder, facts) &&
               (!want_cgroups || read_cgroups(folder, facts));
  close(folder);
  return found;
}
