#include "copies.h"

#include "event.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

static unsigned long copy_number(const struct bpf_program *program) {
  static const char mark[] = "_stand_in_";
  const char *found = strstr(bpf_program__name(program), mark);
  return found ? strtoul(found + strlen(mark), NULL, 10) : 0;
}

static bool kernel_preempts_programs(void) {
  struct utsname system;
  return uname(&system) == 0 && strtoul(system.release, NULL, 10) >= 7;
}

int copies_choose(struct bpf_object *object) {
  bool has_stand_ins = kernel_preempts_programs();
  struct bpf_program *program;

  bpf_object__for_each_program(program, object) {
    bpf_program__set_autoload(program, has_stand_ins || !copy_number(program));
  }
  if (!has_stand_ins)
    return bpf_map__set_autocreate(
        bpf_object__find_map_by_name(object, "taken_call"), false);

  struct bpf_map *drafts = bpf_object__find_map_by_name(object, "drafts");
  bpf_map__set_max_entries(drafts,
                           bpf_map__max_entries(drafts) * TRACER_COPIES);
  return bpf_map__set_initial_value(
      bpf_object__find_map_by_name(object, ".rodata"), &has_stand_ins,
      sizeof has_stand_ins);
}

static int add_misses(const struct bpf_object *object, unsigned copy,
                      uint32_t *total) {
  struct bpf_program *program;

  bpf_object__for_each_program(program, object) {
    struct bpf_prog_info info = {0};
    uint32_t size = sizeof info;
    if (copy_number(program) != copy)
      continue;
    if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
      return -1;
    *total += (uint32_t)info.recursion_misses;
  }
  return 0;
}

int copies_count_skips(const struct bpf_object *object, struct skips *skips) {
  struct copy_counts counts;
  bool has_stand_ins =
      bpf_map__autocreate(bpf_object__find_map_by_name(object, "taken_call"));
  unsigned last = has_stand_ins ? TRACER_COPIES - 1 : 0;

  if (bpf_map_lookup_elem(
          bpf_object__find_map_fd_by_name(object, "copy_counts"),
          &(uint32_t){0}, &counts))
    return -1;
  *skips = (struct skips){counts.stood_in, counts.passed_on[last],
                          counts.passed_on[0]};
  if (add_misses(object, last, &skips->missed_by_last))
    return -1;
  if (has_stand_ins)
    return add_misses(object, 0, &skips->missed_by_first);
  skips->missed_by_first = skips->missed_by_last;
  return 0;
}
