/* From Linux 7.0 a tracepoint's program can be preempted, and until it goes on,
 * the kernel skips it for every other task on that CPU. So there, each
 * tracepoint has several copies of its program. A task calls them in turn, and
 * the first that runs takes the call. */
#ifndef RDMA_CM_EVENTS_BPF_STAND_INS_H
#define RDMA_CM_EVENTS_BPF_STAND_INS_H

#include "../event.h"
#include "kernel.h"
#include "maps.h"

/* Set before loading, so the verifier drops what this kernel does not need. */
const volatile bool has_stand_ins;

/* Kept with the task, which may change CPUs between two copies. */
struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, __u64);
} taken_call SEC(".maps");

MAP(copy_counts, BPF_MAP_TYPE_ARRAY, struct copy_counts, 1);

static __always_inline void count_copy(__u32 copy, bool has_stood_in) {
  struct copy_counts *counts = bpf_map_lookup_elem(&copy_counts, &(__u32){0});
  if (counts)
    __sync_fetch_and_add(
        has_stood_in ? &counts->stood_in : &counts->passed_on[copy], 1);
}

/* The last copy clears the mark. Since it too can be skipped, `call` tells a
 * task's calls apart. */
static __always_inline bool takes_call(__u32 copy, __u64 call) {
  if (!has_stand_ins)
    return true;

  __u64 *mark = bpf_task_storage_get(&taken_call, bpf_get_current_task_btf(),
                                     NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!mark) {
    count_copy(copy, false);
    return false;
  }
  bool stands_in = copy > 0 && *mark != call;
  *mark = copy == TRACER_COPIES - 1 ? 0 : call;
  if (stands_in)
    count_copy(copy, true);
  return copy == 0 || stands_in;
}

/* A tracepoint's arguments. None is ever NULL, but the verifier cannot know
 * that of a module's. */
struct arguments {
  const struct rdma_id_private *id;
  union {
    const struct ib_device *device;
    const struct rdma_cm_event *event;
  };
};

#define COPY(tracepoint, copy, name)                                           \
  SEC("tp_btf/" #tracepoint)                                                   \
  int name(const struct arguments *traced) {                                   \
    on_##tracepoint(traced, copy);                                             \
    return 0;                                                                  \
  }

/* The TRACER_COPIES programs that call on_TRACEPOINT. */
#define PROGRAMS(tracepoint, name)                                             \
  COPY(tracepoint, 0, name)                                                    \
  COPY(tracepoint, 1, name##_stand_in_1)                                       \
  COPY(tracepoint, 2, name##_stand_in_2)

#endif
