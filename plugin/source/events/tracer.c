/* Loads the BPF program and reads its maps. Nothing is pinned, so the kernel
 * removes it all when the process ends, however it ends. */
#include "tracer.h"

#include "copies.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* More than the ring holds, so that a drain takes all that came before it. */
enum { DRAIN_LIMIT = 8192, MAX_PROGRAMS = 8 * TRACER_COPIES };

extern const unsigned char tracer_program[];
extern const size_t tracer_program_size;

struct tracer {
  struct bpf_object *object;
  struct bpf_link *links[MAX_PROGRAMS];
  size_t link_count;
  struct ring_buffer *ring;
  struct tracer_settings settings;
  event_handler *handler;
  void *context;
  unsigned drained;
  struct untaken untaken;
};

/* libbpf's log has no context argument. */
static _Thread_local struct error *complaint;

/* Keeps the first line of the first warning: later ones only pass it on. */
__attribute__((format(printf, 2, 0))) static int
keep_complaint(enum libbpf_print_level level, const char *format,
               va_list arguments) {
  if (level == LIBBPF_WARN && complaint && !complaint->text[0]) {
    vsnprintf(complaint->text, sizeof complaint->text, format, arguments);
    complaint->text[strcspn(complaint->text, "\n")] = '\0';
  }
  return 0;
}

static int map_named(const struct tracer *tracer, const char *name) {
  return bpf_object__find_map_fd_by_name(tracer->object, name);
}

static int send_settings(const struct tracer *tracer) {
  return bpf_map_update_elem(map_named(tracer, "settings"), &(uint32_t){0},
                             &tracer->settings, BPF_ANY);
}

static int take_record(void *context, void *record, size_t size) {
  struct tracer *tracer = context;
  const struct event *event = record;

  if (size >= sizeof *event && size == sizeof *event + event->cgroups_size)
    tracer->handler(tracer->context, event);
  return ++tracer->drained < DRAIN_LIMIT ? 0 : -EAGAIN;
}

static int load(struct tracer *tracer) {
  struct stat namespace;
  struct bpf_program *program;

  tracer->object =
      bpf_object__open_mem(tracer_program, tracer_program_size, NULL);
  if (libbpf_get_error(tracer->object)) {
    tracer->object = NULL;
    return -errno;
  }
  if (stat("/proc/self/ns/pid", &namespace) == 0)
    tracer->settings.pid_namespace = (uint32_t) namespace.st_ino;
  if (copies_choose(tracer->object) || bpf_object__load(tracer->object) ||
      send_settings(tracer))
    return -errno;

  tracer->ring =
      ring_buffer__new(map_named(tracer, "ring"), take_record, tracer, NULL);
  if (!tracer->ring)
    return -errno;

  bpf_object__for_each_program(program, tracer->object) {
    if (!bpf_program__autoload(program))
      continue;
    if (tracer->link_count == MAX_PROGRAMS)
      return -E2BIG;
    struct bpf_link *link = bpf_program__attach(program);
    if (libbpf_get_error(link))
      return -errno;
    tracer->links[tracer->link_count++] = link;
  }
  return 0;
}

static void stop(struct tracer *tracer) {
  while (tracer->link_count)
    bpf_link__destroy(tracer->links[--tracer->link_count]);
  ring_buffer__free(tracer->ring);
  bpf_object__close(tracer->object);
  free(tracer);
}

static int start(event_handler *handler, void *context, struct tracer **started,
                 struct error *detail) {
  struct tracer *tracer = calloc(1, sizeof *tracer);
  detail->text[0] = '\0';
  if (!tracer)
    return -ENOMEM;
  tracer->handler = handler;
  tracer->context = context;

  complaint = detail;
  libbpf_print_fn_t usual = libbpf_set_print(keep_complaint);
  int error = load(tracer);
  libbpf_set_print(usual);
  complaint = NULL;

  if (error)
    stop(tracer);
  else
    *started = tracer;
#ifdef __GLIBC__
  malloc_trim(0); /* libbpf has read and freed megabytes of BTF */
#endif
  return error;
}

static int descriptor(const struct tracer *tracer) {
  return map_named(tracer, "ring");
}

static void be_prompt(struct tracer *tracer) {
  if (!tracer->settings.is_prompt) {
    tracer->settings.is_prompt = true;
    send_settings(tracer);
  }
}

static void drain(struct tracer *tracer) {
  tracer->drained = 0;
  ring_buffer__consume(tracer->ring);
}

static int count_lost(struct tracer *tracer, uint32_t *dropped,
                      uint32_t *skipped) {
  struct skips skips;

  if (copies_count_skips(tracer->object, &skips) ||
      bpf_map_lookup_elem(map_named(tracer, "lost"), &(uint32_t){0}, dropped))
    return -errno;
  untaken_update(&tracer->untaken, &skips);
  *skipped = tracer->untaken.total;
  return 0;
}

static int count_created(const struct tracer *tracer,
                         struct device_count counts[TRACED_DEVICES]) {
  int map = map_named(tracer, "created");

  for (int i = 0; i < TRACED_DEVICES; i++) {
    if (bpf_map_get_next_key(map, i ? &counts[i - 1].index : NULL,
                             &counts[i].index))
      return errno == ENOENT ? i : -errno;
    if (bpf_map_lookup_elem(map, &counts[i].index, &counts[i].created))
      return -errno;
  }
  return TRACED_DEVICES;
}

__attribute__((visibility("default")))
const struct tracer_calls TRACER_SYMBOL = {
    .start = start,
    .stop = stop,
    .descriptor = descriptor,
    .be_prompt = be_prompt,
    .drain = drain,
    .count_lost = count_lost,
    .count_created = count_created,
};
