/* A made-up /sys and /proc in a temporary folder. The linker's --wrap leads the
 * session readers there, so the tests need no root and no namespace. */
#ifndef TESTS_FAKE_ROOT_H
#define TESTS_FAKE_ROOT_H

#include <stdbool.h>

extern struct fake_root {
  /* Called before each opening, with the path as the reader gave it. Gives 0,
   * or an errno for the opening to fail with. */
  int (*on_open)(const char *path);
  bool have_mounts_changed;
} fake_root;

/* Makes an empty one the working folder; and removes it. */
void fake_root_enter(void);
void fake_root_leave(void);

/* The paths are relative. These make the folders above them too. */
void put_file(const char *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void put_link(const char *target, const char *path);
void put_folder(const char *path);

/* Its inode is not used again, as in sysfs. */
void take_away(const char *path);

#endif
