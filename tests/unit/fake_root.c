#include "fake_root.h"

#include "test.h"

#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

struct fake_root fake_root;
static char root[PATH_MAX];

static const char *inside(const char *path) { return path + (*path == '/'); }

static bool fails_to_open(const char *path) {
  errno = fake_root.on_open ? fake_root.on_open(path) : 0;
  return errno != 0;
}

typedef int glob_handler(const char *path, int error);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(type, name, parameters)                                           \
  type __real_##name parameters;                                               \
  type __wrap_##name parameters;                                               \
  type __wrap_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(int, openat, (int folder, const char *path, int flags, ...)) {
  return fails_to_open(path) ? -1 : __real_openat(folder, inside(path), flags);
}

WRAP(FILE *, fopen, (const char *path, const char *mode)) {
  return fails_to_open(path) ? NULL : __real_fopen(inside(path), mode);
}

WRAP(int, access, (const char *path, int mode)) {
  return __real_access(inside(path), mode);
}

WRAP(int, statx,
     (int folder, const char *path, int flags, unsigned wanted,
      struct statx *status)) {
  return __real_statx(folder, inside(path), flags, wanted, status);
}

WRAP(ssize_t, readlinkat,
     (int folder, const char *path, char *text, size_t size)) {
  return __real_readlinkat(folder, inside(path), text, size);
}

WRAP(int, glob,
     (const char *pattern, int flags, glob_handler *handle, glob_t *found)) {
  return __real_glob(inside(pattern), flags, handle, found);
}

/* Only the table of mounts is polled. */
int __wrap_poll(struct pollfd *files, nfds_t count, int timeout);
int __wrap_poll(struct pollfd *files, nfds_t count, int timeout) {
  bool have_changed = fake_root.have_mounts_changed;

  (void)files, (void)count, (void)timeout;
  fake_root.have_mounts_changed = false;
  return have_changed;
}

void fake_root_enter(void) {
  const char *folder = getenv("TMPDIR");

  snprintf(root, sizeof root, "%s/fake-root-XXXXXX", folder ? folder : "/tmp");
  assert_non_null(mkdtemp(root));
  assert_int_equal(chdir(root), 0);
  fake_root = (struct fake_root){0};
}

static int remove_entry(const char *path, const struct stat *status, int type,
                        struct FTW *place) {
  (void)status, (void)type, (void)place;
  return remove(path);
}

void fake_root_leave(void) {
  assert_int_equal(chdir("/"), 0);
  assert_int_equal(nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
}

static void put_parents(const char *path) {
  char parent[PATH_MAX];

  for (const char *end = path; (end = strchr(end, '/')); end++) {
    snprintf(parent, sizeof parent, "%.*s", (int)(end - path), path);
    assert_true(mkdir(parent, 0700) == 0 || errno == EEXIST);
  }
}

void put_file(const char *text, const char *format, ...) {
  char path[PATH_MAX];
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(path, sizeof path, format, arguments);
  va_end(arguments);
  put_parents(path);
  FILE *file = __real_fopen(path, "we");
  assert_non_null(file);
  fprintf(file, "%s\n", text);
  assert_int_equal(fclose(file), 0);
}

void put_link(const char *target, const char *path) {
  put_parents(path);
  assert_int_equal(symlink(target, path), 0);
}

void put_folder(const char *path) {
  put_parents(path);
  assert_int_equal(mkdir(path, 0700), 0);
}

void take_away(const char *path) {
  static unsigned count;
  char elsewhere[32];

  snprintf(elsewhere, sizeof elsewhere, "gone-%u", count++);
  assert_int_equal(rename(path, elsewhere), 0);
}
