/* Sessions that are the folders of a sysfs class. */
#include "consumer.h"

#include <dirent.h>

static bool is_absent(const struct consumer *consumer, const char *state) {
  for (const char *const *absent = consumer->absent_states; *absent; absent++)
    if (strcmp(state, *absent) == 0)
      return true;
  return false;
}

static int describe(const struct consumer *consumer, int folder,
                    const char *name, struct record *record) {
  struct record fresh = {.inode = record->inode};

  int status = consumer->describe(folder, name, &fresh);
  fresh.is_described = !fresh.is_foreign;
  if (status == 0)
    *record = fresh;
  return status;
}

/* What describes a session can change only as it connects, so a steady read
 * costs one file for each. */
static int read_session(const struct consumer *consumer, int folder,
                        const char *name, struct record *record) {
  struct session *session = &record->session;
  char state[sizeof session->state];
  bool is_new = !record->is_described;

  int status = is_new ? describe(consumer, folder, name, record) : 0;
  if (status || record->is_foreign)
    return status;
  status = sysfs_text(state, sizeof state, folder, "%s/state", name);
  if (status)
    return status;
  if (is_absent(consumer, state))
    return -ENOENT;
  if (!is_new && strcmp(state, session->state) != 0)
    status = describe(consumer, folder, name, record);
  if (status)
    return status;

  memcpy(session->state, state, sizeof state);
  session->status =
      strcmp(state, consumer->up_state) == 0 ? SESSION_UP : SESSION_DOWN;
  return 0;
}

static int read_entry(const struct consumer *consumer, DIR *class,
                      const struct dirent *entry, struct records *records) {
  struct record *record = records_get(records, entry->d_name);
  if (!record)
    return -ENOMEM;

  /* A name is used again, but not its inode. */
  if (record->inode != entry->d_ino)
    *record = (struct record){.inode = entry->d_ino};
  if (record->is_foreign)
    return 0;
  int status = read_session(consumer, dirfd(class), entry->d_name, record);
  if (status != -ENOENT)
    return status;
  record->is_described = false;
  return 0;
}

int list_class(const struct consumer *consumer, struct records *records) {
  int failure = 0;

  DIR *class = opendir(consumer->class_folder);
  if (!class)
    return errno == ENOENT ? 0 : -errno;
  for (const struct dirent *entry; errno = 0, (entry = readdir(class));) {
    int status = entry->d_name[0] == '.'
                     ? 0
                     : read_entry(consumer, class, entry, records);
    failure = status ? status : failure;
  }
  failure = errno ? -errno : failure;
  closedir(class);
  return failure;
}
