/* Attributes and folders in sysfs. */
#ifndef RDMA_CM_SOURCE_SYSFS_H
#define RDMA_CM_SOURCE_SYSFS_H

#include <fcntl.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The path is formatted, and may be relative to `folder`. These give 0; -ENOENT
 * if the attribute is not there, or is just going; or another negative errno.
 */

/* Without its newline. */
int sysfs_text(char *text, size_t size, int folder, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
int sysfs_number(uint64_t *number, int folder, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A folder's entries, but for those that begin with a dot. A folder that is not
 * there, or is just going, is empty. */
struct sysfs_list {
  const char *name; /* of the entry in hand */
  uint64_t inode;
  int folder;
  int status; /* the first failure */
  size_t offset;
  size_t length;
  alignas(uint64_t) char entries[4096];
};

void sysfs_list_open(struct sysfs_list *list, int folder, const char *format,
                     ...) __attribute__((format(printf, 3, 4)));
bool sysfs_list_next(struct sysfs_list *list);

/* Takes how the reading of an entry ended. One that has gone is no failure. */
void sysfs_list_note(struct sysfs_list *list, int status);

/* Gives 0, or the first failure. */
int sysfs_list_close(struct sysfs_list *list);

#endif
