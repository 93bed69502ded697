#include "sysfs.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((format(printf, 4, 0))) static int
read_text(char *text, size_t size, int folder, const char *format,
          va_list arguments) {
  char path[PATH_MAX];

  vsnprintf(path, sizeof path, format, arguments);
  int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
  int error = length < 0 ? errno : ENODATA;
  if (fd >= 0)
    close(fd);
  if (length <= 0)
    return error == ENODEV ? -ENOENT : -error;

  text[length - (text[length - 1] == '\n')] = '\0';
  return 0;
}

int sysfs_text(char *text, size_t size, int folder, const char *format, ...) {
  va_list arguments;

  va_start(arguments, format);
  int status = read_text(text, size, folder, format, arguments);
  va_end(arguments);
  return status;
}

int sysfs_number(uint64_t *number, int folder, const char *format, ...) {
  char text[32];
  char *end;
  va_list arguments;

  va_start(arguments, format);
  int status = read_text(text, sizeof text, folder, format, arguments);
  va_end(arguments);
  if (status)
    return status;
  *number = strtoull(text, &end, 10);
  return end == text || *end ? -EBADMSG : 0;
}
