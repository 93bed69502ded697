#include "loader.h"

#include "../privilege.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define QUOTED(word) #word
#define NAME_OF(macro) QUOTED(macro)

/* A try that gets as far as the kernel reads all of its BTF. */
#define FIRST_PAUSE (30 * SECOND)
#define LONGEST_PAUSE (3600 * SECOND)

/* The build defines the two folders. */
static const char installed_tracer_folder[] = PKGLIBDIR;
static const char installed_drop_in[] = PKGDATADIR "/systemd-events.conf";

static bool exists(const char *path) { return access(path, F_OK) == 0; }

/* The file that this code is in: the plugin, or the command. */
static bool find_own_file(char path[PATH_MAX]) {
  Dl_info own;
  Dl_info program;

  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  if (!dladdr((void *)getauxval(AT_PHDR), &program) ||
      !dladdr(installed_tracer_folder, &own))
    return false;
  return realpath(own.dli_fbase == program.dli_fbase ? "/proc/self/exe"
                                                     : own.dli_fname,
                  path);
}

/* As in a build folder. The two must have one owner, or a command that was
 * copied to /tmp would run whatever anyone had put there. */
static bool find_beside(const char *file, char path[PATH_MAX]) {
  char own_path[PATH_MAX];
  struct stat own;
  struct stat tracer;

  if (getauxval(AT_SECURE) || !find_own_file(own_path) || stat(own_path, &own))
    return false;
  *strrchr(own_path, '/') = '\0';
  return snprintf(path, PATH_MAX, "%s/%s", own_path, file) < PATH_MAX &&
         lstat(path, &tracer) == 0 && tracer.st_uid == own.st_uid;
}

static void close_library(struct library *library) {
  if (library->handle)
    dlclose(library->handle);
  *library = (struct library){0};
}

/* `needs` is what it links to, and `flag` has configure build it. */
static void open_library(struct library *library, const char *file,
                         const char *needs, const char *flag,
                         struct error *fault) {
  char path[PATH_MAX];

  if (library->calls)
    return;
  if (!find_beside(file, path))
    snprintf(path, sizeof path, "%s/%s", installed_tracer_folder, file);
  if (!exists(path)) {
    error_set(fault,
              "the tracer, %s, is not installed: install it, or build with %s",
              path, flag);
  } else if (!(library->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL))) {
    error_set(fault,
              "the tracer cannot be loaded (%s): install %s, and the tracer "
              "that came with this version",
              dlerror(), needs);
  } else if (!(library->calls =
                   dlsym(library->handle, NAME_OF(TRACER_SYMBOL)))) {
    close_library(library);
    error_set(fault,
              "the tracer, %s, is of another version: install both from one "
              "build, and start again",
              path);
  }
}

enum presence { ABSENT, MODULE, BUILT_IN };

static enum presence find_rdma_cm(void) {
  char state[16] = "";
  FILE *file = fopen("/sys/module/rdma_cm/initstate", "re");

  if (file) {
    bool is_live = fgets(state, sizeof state, file) && !strcmp(state, "live\n");
    fclose(file);
    return is_live ? MODULE : ABSENT;
  }
  return exists("/sys/class/misc/rdma_cm") ||
                 exists("/sys/kernel/config/rdma_cm")
             ? BUILT_IN
             : ABSENT;
}

static int check_btf(enum presence rdma_cm, struct error *fault) {
  const char *path =
      rdma_cm == MODULE ? "/sys/kernel/btf/rdma_cm" : "/sys/kernel/btf/vmlinux";
  if (exists(path))
    return 0;
  return error_set(fault,
                   "the kernel has no BTF for rdma_cm (%s): use Linux 5.11 or "
                   "later, with rdma_cm built with "
                   "CONFIG_DEBUG_INFO_BTF_MODULES",
                   path);
}

/* libbpf would only say that it found no such tracepoint. */
static int check_privilege(struct error *fault) {
  union bpf_attr request;

  memset(&request, 0, sizeof request);
  if (syscall(SYS_bpf, BPF_BTF_GET_NEXT_ID, &request, sizeof request) == 0 ||
      (errno != EPERM && errno != EACCES))
    return 0;
  if (has_sys_admin())
    return error_set(fault, "the bpf system call is refused, and needs the "
                            "privilege CAP_SYS_ADMIN: " POLICY_ADVICE);
  return error_set(fault,
                   "tracing needs the privilege CAP_SYS_ADMIN and the bpf "
                   "system call: run as root, or give a restricted unit the "
                   "drop-in %s",
                   installed_drop_in);
}

static void pause_trying(struct loader *loader, nanoseconds now) {
  if (loader->next_try > now)
    return;
  loader->pause = loader->pause ? 2 * loader->pause : FIRST_PAUSE;
  if (loader->pause > LONGEST_PAUSE)
    loader->pause = LONGEST_PAUSE;
  loader->next_try = now + loader->pause;
}

static struct tracer *start_bpf(struct loader *loader, nanoseconds now,
                                event_handler *handler, void *context,
                                struct error *fault) {
  enum presence rdma_cm = find_rdma_cm();
  struct tracer *tracer = NULL;
  struct error detail;

  open_library(&loader->bpf, TRACER_FILE, "libbpf",
               "clang, libbpf and --enable-tracer", fault);
  if (!loader->bpf.calls || rdma_cm == ABSENT || check_btf(rdma_cm, fault) ||
      check_privilege(fault))
    return NULL;
  int error = loader->bpf.calls->start(handler, context, &tracer, &detail);
  if (!error || find_rdma_cm() == ABSENT)
    return tracer;

  error_set(fault, "the kernel refused the tracer (%s): %s",
            detail.text[0] ? detail.text : strerror(-error),
            error == -EPERM
                ? "see that no lockdown or security policy forbids BPF"
                : "see that it has BPF tracing, the rdma_cma tracepoints and "
                  "no lockdown, and that libbpf is recent enough for it");
  pause_trying(loader, now);
  return NULL;
}

static struct tracer *start_plain(struct loader *loader, nanoseconds now,
                                  event_handler *handler, void *context,
                                  struct error *fault) {
  struct tracer *tracer = NULL;

  open_library(&loader->plain, TRACEPOINTS_FILE, "libtraceevent",
               "--enable-tracepoints", fault);
  if (!loader->plain.calls || find_rdma_cm() == ABSENT)
    return NULL;
  int error = loader->plain.calls->start(handler, context, &tracer, fault);
  if (error && !fault->text[0])
    error_set(fault, "%s", strerror(-error));
  /* These come before the kernel has made its buffers, and so cost nothing. */
  if (error && error != -ENOENT && error != -EACCES && error != -EROFS)
    pause_trying(loader, now);
  return tracer;
}

struct tracer *loader_start(struct loader *loader, nanoseconds now,
                            event_handler *handler, void *context) {
  struct error bpf_fault = {""};
  struct error plain_fault = {""};

  if (now < loader->next_try)
    return NULL;
  loader->fault.text[0] = '\0';
  struct tracer *tracer = start_bpf(loader, now, handler, context, &bpf_fault);
  loader->is_plain = bpf_fault.text[0];
  if (loader->is_plain)
    tracer = start_plain(loader, now, handler, context, &plain_fault);
  loader->calls = loader->is_plain ? loader->plain.calls : loader->bpf.calls;
  if (plain_fault.text[0])
    error_set(&loader->fault, "%s; nor can the plain tracepoints be read: %s",
              bpf_fault.text, plain_fault.text);
  return tracer;
}

void loader_close(struct loader *loader) {
  close_library(&loader->bpf);
  close_library(&loader->plain);
}
