/* One attribute in sysfs. */
#ifndef RDMA_CM_SOURCE_SYSFS_H
#define RDMA_CM_SOURCE_SYSFS_H

#include <fcntl.h>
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

#endif
