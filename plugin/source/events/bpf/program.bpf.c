/* The kernel's side: describes an ID at each step that may begin or end an
 * attempt. It keeps nothing for an ID, and changes nothing. */
#include "../event.h"
#include "kernel.h"
#include "maps.h"
#include "stand_ins.h"

#include <bpf/bpf_core_read.h>

enum {
  RING_SIZE = 1 << 20,
  CGROUP_NAME_SIZE = 256,
  MAX_CGROUP_NAMES = 128,
  MAX_PID_LEVEL = 32,
};

enum tracepoint {
  AT_HANDLER,
  AT_REQUEST,
  AT_REJECT,
  AT_DESTROY,
  AT_ATTACH,
  TRACEPOINTS
};

/* One program may preempt another, but never itself. So each that reports has a
 * draft. User space makes room for those of the stand-ins. */
enum { DRAFTS_OF_A_COPY = AT_ATTACH };

struct draft {
  struct event event;
  char cgroups[EVENT_CGROUPS_SIZE];
};

MAP(settings, BPF_MAP_TYPE_ARRAY, struct tracer_settings, 1);
MAP(lost, BPF_MAP_TYPE_ARRAY, __u32, 1);
MAP(created, BPF_MAP_TYPE_HASH, __u32, TRACED_DEVICES);
MAP(drafts, BPF_MAP_TYPE_PERCPU_ARRAY, struct draft, DRAFTS_OF_A_COPY);

struct {
  __uint(type, BPF_MAP_TYPE_RINGBUF);
  __uint(max_entries, RING_SIZE);
} ring SEC(".maps");

/* The kernel lets only a GPL-compatible program read its structures. */
const char program_license[] SEC("license") = "Dual MIT/GPL";

#define CONTAINER(pointer, type, field)                                        \
  ((type *)((char *)(pointer)-bpf_core_field_offset(type, field)))

static __always_inline __u32 pid_in(__u32 namespace, struct pid *pid) {
  char *numbers = (char *)pid + bpf_core_field_offset(struct pid, numbers);
  /* Or clang 19 folds the loop's two limits into one, which the verifier of
   * Linux 6.1 cannot follow. */
  volatile __u32 deepest = pid->level;

  for (__u64 level = 0; level <= MAX_PID_LEVEL; level++) {
    if (level > deepest)
      break;
    struct upid *number =
        (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
    if (!namespace || BPF_CORE_READ(number, ns, ns.inum) == namespace)
      return (__u32)BPF_CORE_READ(number, nr);
  }
  return 0;
}

/* The cgroup may be gone before user space could look it up. */
static __always_inline void add_cgroups(struct draft *draft,
                                        struct css_set *set) {
  /* Kept in memory, where the verifier does not follow each of its values. */
  volatile __u16 *size = &draft->event.cgroups_size;
  struct list_head *head = &set->cgrp_links;
  struct list_head *link = head->next;
  struct cgroup *cgroup = NULL;

  for (int i = 0; i < MAX_CGROUP_NAMES; i++) {
    if (!cgroup) {
      if (!link || link == head)
        return;
      struct cgrp_cset_link *hierarchy =
          CONTAINER(link, struct cgrp_cset_link, cgrp_link);
      cgroup = BPF_CORE_READ(hierarchy, cgrp);
      link = BPF_CORE_READ(link, next);
    }

    struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);
    const char *name = parent ? BPF_CORE_READ(cgroup, kn, name) : NULL;
    __u64 used = *size;
    long length = 1;
    if (used > EVENT_CGROUPS_SIZE - CGROUP_NAME_SIZE)
      return;
    draft->cgroups[used] = '\0';
    if (parent)
      length = bpf_probe_read_kernel_str(draft->cgroups + used,
                                         CGROUP_NAME_SIZE, name);
    if (length <= 0)
      return;
    *size = (__u16)(*size + length);
    cgroup = parent ? CONTAINER(parent, struct cgroup, self) : NULL;
  }
}

/* An accepted ID has its listener's owner. */
static __always_inline void add_owner(struct draft *draft,
                                      const struct rdma_id_private *id,
                                      __u32 pid_namespace) {
  struct event *event = &draft->event;
  struct task_struct *task = id->res.task;

  if (!task) {
    event->is_module = true;
    bpf_probe_read_kernel_str(event->owner, sizeof event->owner,
                              id->res.kern_name);
    return;
  }
  /* The ID keeps its thread in memory, but not that thread's leader, which
   * lasts only as long as the process has a pid. */
  struct pid *pid = task->signal->pids[PIDTYPE_TGID];
  event->pid = pid ? pid_in(pid_namespace, pid) : 0;
  if (!event->pid)
    return;
  bpf_core_read_str(event->owner, sizeof task->comm, &task->group_leader->comm);
  add_cgroups(draft, task->cgroups);
}

static __always_inline bool is_iwarp(const struct rdma_id_private *id) {
  return id->id.route.addr.dev_addr.transport == RDMA_TRANSPORT_IWARP;
}

static __always_inline __u8 handshake_of(const struct rdma_id_private *id) {
  const struct ib_cm_id *below = id->cm_id.ib;
  if (!below)
    return HANDSHAKE_NONE;
  if (is_iwarp(id))
    return HANDSHAKE_UNKNOWN;

  enum ib_cm_state state = below->state;
  if (state < IB_CM_REQ_SENT || state >= IB_CM_TIMEWAIT)
    return HANDSHAKE_OVER;
  return state < IB_CM_ESTABLISHED ? HANDSHAKE_WAITING : HANDSHAKE_CONNECTED;
}

static __always_inline void describe(struct event *event,
                                     const struct rdma_id_private *id) {
  const struct ib_device *device = id->id.device;

  event->address = (__u64)id;
  event->time = bpf_ktime_get_boot_ns();
  event->serial = id->seq_num;
  event->number = id->res.id;
  event->port = id->id.port_num;
  event->qp_number = id->qp_num;
  event->port_space = (__u16)id->id.ps;
  event->state = (__u8)id->state;
  event->handshake = handshake_of(id);
  event->qp_type = (__u8)id->id.qp_type;
  event->is_server = !id->bind_list; /* it uses its listener's port */
  event->is_iwarp = is_iwarp(id);
  bpf_core_read(event->local, sizeof event->local, &id->id.route.addr.src_addr);
  event->has_device = device != NULL;
  if (device) {
    event->device_index = device->index;
    bpf_core_read(event->device, sizeof event->device, &device->name);
  }
}

/* Binding gives the destination a family, and nothing else. */
static __always_inline bool has_peer(const struct event *event) {
  const __u32 *words = (const __u32 *)event->remote;
  return event->remote[2] | event->remote[3] | words[1] | words[2] | words[3] |
         words[4] | words[5];
}

static __always_inline void report(__u32 copy, const struct rdma_id_private *id,
                                   enum tracepoint tracepoint, __u8 type,
                                   int status) {
  /* A wildcard listener is told of each request too. Datagram IDs look each
   * other up, but make no connection. */
  if (id->state == RDMA_CM_IDLE || id->state == RDMA_CM_LISTEN ||
      id->id.qp_type == IB_QPT_UD)
    return;

  __u32 first = 0;
  __u32 slot = copy * DRAFTS_OF_A_COPY + tracepoint;
  const struct tracer_settings *wanted = bpf_map_lookup_elem(&settings, &first);
  __u32 *dropped = bpf_map_lookup_elem(&lost, &first);
  struct draft *draft = bpf_map_lookup_elem(&drafts, &slot);
  if (!wanted || !dropped || !draft)
    return;

  struct event *event = &draft->event;
  __builtin_memset(event, 0, sizeof *event);
  bpf_core_read(event->remote, sizeof event->remote,
                &id->id.route.addr.dst_addr);
  if (!has_peer(event))
    return;
  describe(event, id);
  event->type = type;
  event->status = status;
  event->lost = *dropped;

  /* Owners cost the most, and only an outcome needs one. */
  if (type != EVENT_ROUTE_RESOLVED && type != EVENT_SEND_REQUEST &&
      type != EVENT_CONNECT_REQUEST &&
      (type != EVENT_DESTROY || event->state != RDMA_CM_DISCONNECT))
    add_owner(draft, id, wanted->pid_namespace);

  /* A wake-up for each event would cost more than all the rest. It may also
   * preempt this copy, and the stand-ins must stay free. */
  bool wake = (wanted->is_prompt && copy == 0) ||
              bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > RING_SIZE / 8;
  __u64 size = sizeof *event + *(volatile __u16 *)&event->cgroups_size;
  if (size > sizeof *draft ||
      bpf_ringbuf_output(&ring, draft, size,
                         wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
    __sync_fetch_and_add(dropped, 1);
}

static __always_inline bool takes(__u32 copy, const struct rdma_id_private *id,
                                  enum tracepoint tracepoint, __u32 detail) {
  return id && takes_call(copy, (__u64)id->seq_num << 32 |
                                    (detail * TRACEPOINTS + tracepoint));
}

static __always_inline void take_and_report(__u32 copy,
                                            const struct rdma_id_private *id,
                                            enum tracepoint tracepoint,
                                            __u8 type) {
  if (takes(copy, id, tracepoint, 0))
    report(copy, id, tracepoint, type, 0);
}

static __always_inline void on_cm_id_destroy(const struct arguments *traced,
                                             __u32 copy) {
  take_and_report(copy, traced->id, AT_DESTROY, EVENT_DESTROY);
}

static __always_inline void on_cm_send_rej(const struct arguments *traced,
                                           __u32 copy) {
  take_and_report(copy, traced->id, AT_REJECT, EVENT_SEND_REJECT);
}

static __always_inline void on_cm_event_handler(const struct arguments *traced,
                                                __u32 copy) {
  const struct rdma_id_private *id = traced->id;
  const struct rdma_cm_event *event = traced->event;
  if (!event || !takes(copy, id, AT_HANDLER, event->event))
    return;

  /* On iWARP no tracepoint marks the request, so the route stands for it. */
  __u32 type = event->event;
  if (type == EVENT_ADDR_RESOLVED || type > EVENT_DISCONNECTED ||
      (type == EVENT_ROUTE_RESOLVED && !is_iwarp(id)))
    return;
  report(copy, id, AT_HANDLER, (__u8)type, event->status);
}

static __always_inline void on_cm_send_req(const struct arguments *traced,
                                           __u32 copy) {
  take_and_report(copy, traced->id, AT_REQUEST, EVENT_SEND_REQUEST);
}

static __always_inline void on_cm_id_attach(const struct arguments *traced,
                                            __u32 copy) {
  const struct ib_device *device = traced->device;
  if (!device || !takes(copy, traced->id, AT_ATTACH, device->index))
    return;

  __u32 index = device->index;
  __u32 *count = bpf_map_lookup_elem(&created, &index);
  if (!count) {
    bpf_map_update_elem(&created, &index, &(__u32){0}, BPF_NOEXIST);
    count = bpf_map_lookup_elem(&created, &index);
  }
  if (count)
    __sync_fetch_and_add(count, 1);
}

/* These are attached in this order, ends before beginnings, so that no attempt
 * is seen to begin and then ends unseen. */
PROGRAMS(cm_id_destroy, rdma_cm_destroy)
PROGRAMS(cm_send_rej, rdma_cm_reject)
PROGRAMS(cm_event_handler, rdma_cm_event)
PROGRAMS(cm_send_req, rdma_cm_request)
PROGRAMS(cm_id_attach, rdma_cm_attach)
