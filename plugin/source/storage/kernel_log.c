#include "kernel_log.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>

enum {
  MAX_RECORDS = 20000, /* in one read, so that a flood cannot hold it up */
  LOGGED_ERRORS = 10,
  WINDOW_SECONDS = 6, /* the kernel's five, and one for the next request */
  PING_SECONDS = 3,   /* a ping that cannot be sent is tried each second */
  OPERATION_FLUSH = 2 /* reads are 0 and writes 1; the rest are optional */
};

static struct logged *get_device(struct kernel_log *log, const char *name) {
  return map_get(&log->devices, name, strlen(name), sizeof(struct logged));
}

const struct logged *kernel_log_find(const struct kernel_log *log,
                                     const char *device) {
  return map_find(&log->devices, device, strlen(device));
}

bool kernel_log_has_unsent_pings(const struct kernel_log *log,
                                 const char *session) {
  return map_find(&log->unsent_pings, session, strlen(session));
}

/* critical target error, dev sda, sector 2048 op 0x1:(WRITE) flags 0x0 ... */
static void take_error(struct kernel_log *log, const char *text,
                       nanoseconds now) {
  char name[32];
  char sector[24];
  char code[8];

  if (sscanf(text, " error, dev %31[^,], sector %23[0-9] op 0x%7[0-9a-f]", name,
             sector, code) != 3)
    return;
  if (now - log->window_start > WINDOW_SECONDS * SECOND) {
    log->window_start = now;
    log->window_errors = 0;
  }
  if (++log->window_errors >= LOGGED_ERRORS || now < log->muted_until)
    log->muted_until = now + WINDOW_SECONDS * SECOND;

  unsigned long operation = strtoul(code, NULL, 16);
  struct logged *device =
      operation <= OPERATION_FLUSH ? get_device(log, name) : NULL;
  if (device && operation)
    device->has_failed_write = true;
  else if (device && device->unread_count < LENGTH(device->unread_sectors))
    device->unread_sectors[device->unread_count++] = strtoull(sector, NULL, 10);
}

static bool is_a_failure(const char *text) {
  return text_begins(text, "starting error recovery") ||
         text_begins(text, "rdma connection establishment failed") ||
         text_begins(text, "failed to connect queue") ||
         text_begins(text, "Failed reconnect attempt ");
}

/* NVMe does not say why it removes a controller. But after each failure it
 * either says when it will try again, or gives up at once. A failure can also
 * follow a removal, and the name then goes to a new controller. */
static void take_nvme(struct kernel_log *log, const char *name,
                      const char *text) {
  void *undecided = map_find(&log->undecided, name, strlen(name));
  struct removal removal = {.reason = undecided ? REMOVAL_GIVEN_UP
                                                : REMOVAL_ASKED_FOR};
  char target[256];
  int end = 0;

  if (is_a_failure(text))
    map_get(&log->undecided, name, strlen(name), 0);
  if (undecided && (text_begins(text, "Reconnecting in ") ||
                    text_begins(text, "new ctrl: ")))
    map_remove(&log->undecided, undecided);
  if (!log->has_gap &&
      sscanf(text, "Removing ctrl: NQN \"%255[^\"]", removal.target) == 1) {
    snprintf(removal.session, sizeof removal.session, "%.15s", name);
    array_push(&log->removals, removal);
  }
  if (sscanf(text, "Connect for subsystem %255s is not allowed%n", target,
             &end) == 1 &&
      end)
    strings_add(&log->denied_by, target);
}

static void take_message(struct kernel_log *log, const char *text,
                         nanoseconds now) {
  const char *error = strstr(text, " error, dev ");
  char name[256] = "session";
  int end = 0;

  if (error) {
    take_error(log, error, now);
  } else if (sscanf(text, "XFS (%31[^)])", name) == 1) {
    /* The words for a shutdown have changed, so any message counts. */
    struct logged *device = get_device(log, name);
    if (device)
      device->has_xfs_message = true;
  } else if (sscanf(text, " connection%15[0-9]:0: Could not send nopout%n",
                    name + strlen(name), &end) == 1 &&
             end) {
    nanoseconds *at =
        map_get(&log->unsent_pings, name, strlen(name), sizeof *at);
    if (at)
      *at = now;
  } else if (sscanf(text, "nvme %15[^:]: %n", name, &end) == 1 && end) {
    take_nvme(log, name, text + end);
  }
}

/* 3,1043,52817211,-;text. Programs can write here too, but never with the
 * kernel's facility. Lines that begin with a space continue a record. */
static void take_lines(struct kernel_log *log, char *lines, nanoseconds now) {
  for (const char *line; (line = strsep(&lines, "\n"));) {
    const char *text = strchr(line, ';');
    if (text && *line != ' ' && LOG_FAC(strtoul(line, NULL, 10)) == 0)
      take_message(log, text + 1, now);
  }
}

void kernel_log_read(struct kernel_log *log, nanoseconds now) {
  char record[8192];

  if (log->status == LOG_UNOPENED) {
    log->fd = openat(AT_FDCWD, "/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (log->fd >= 0 && lseek(log->fd, 0, SEEK_END) >= 0) {
      log->status = LOG_OPEN;
    } else if (log->fd >= 0 || (errno != EMFILE && errno != ENFILE)) {
      log->status = LOG_UNREADABLE;
      log->failure = -errno;
      if (log->fd >= 0)
        close(log->fd);
    }
  }
  map_clear(&log->devices);
  strings_clear(&log->denied_by);
  log->removals.count = 0;
  log->has_gap = false;
  for (int i = 0; log->status == LOG_OPEN && i < MAX_RECORDS; i++) {
    ssize_t length = read(log->fd, record, sizeof record - 1);
    if (length < 0 && errno == EPIPE) {
      log->has_gap = true;
      map_clear(&log->undecided);
      continue;
    }
    if (length <= 0)
      break;
    record[length] = '\0';
    take_lines(log, record, now);
  }
  strings_sort(&log->denied_by);
  FOR_EACH_VALUE (nanoseconds, at, &log->unsent_pings)
    if (now - *at > PING_SECONDS * SECOND)
      map_remove(&log->unsent_pings, at);
}

void kernel_log_clear(struct kernel_log *log) {
  if (log->status == LOG_OPEN)
    close(log->fd);
  map_clear(&log->devices);
  map_clear(&log->unsent_pings);
  map_clear(&log->undecided);
  free(log->removals.items);
  strings_clear(&log->denied_by);
}
