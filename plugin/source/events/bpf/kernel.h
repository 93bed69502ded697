/* The few kernel fields that the BPF program reads. Only their names matter:
 * libbpf finds them in the running kernel's BTF. */
#ifndef RDMA_CM_EVENTS_BPF_KERNEL_H
#define RDMA_CM_EVENTS_BPF_KERNEL_H

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)),           \
                             apply_to = record)

enum rdma_cm_state {
  RDMA_CM_IDLE = 0,
  RDMA_CM_DISCONNECT = 6,
  RDMA_CM_LISTEN = 8,
};
enum ib_cm_state {
  IB_CM_REQ_SENT = 2,
  IB_CM_ESTABLISHED = 10,
  IB_CM_TIMEWAIT = 13,
};
enum ib_qp_type { IB_QPT_UD = 4 };
enum pid_type { PIDTYPE_TGID = 1, PIDTYPE_MAX = 4 };
enum rdma_cm_event_type { RDMA_CM_EVENT_ADDR_RESOLVED };
enum rdma_transport_type { RDMA_TRANSPORT_IWARP = 1 };
enum rdma_ucm_port_space { RDMA_PS_TCP = 0x106 };

struct list_head {
  struct list_head *next;
};

struct kernfs_node {
  const char *name;
};

struct cgroup_subsys_state {
  struct cgroup_subsys_state *parent;
};

struct cgroup {
  struct cgroup_subsys_state self;
  struct kernfs_node *kn;
};

struct cgrp_cset_link {
  struct cgroup *cgrp;
  struct list_head cgrp_link;
};

struct css_set {
  struct list_head cgrp_links;
};

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace *ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

struct signal_struct {
  struct pid *pids[PIDTYPE_MAX];
};

struct task_struct {
  struct task_struct *group_leader;
  struct signal_struct *signal;
  struct css_set *cgroups;
  char comm[16];
};

struct ib_device {
  __u32 index;
  char name[64];
};

struct ib_cm_id {
  enum ib_cm_state state;
};

struct __kernel_sockaddr_storage {
  unsigned short ss_family;
};

struct rdma_dev_addr {
  enum rdma_transport_type transport;
};

struct rdma_addr {
  struct __kernel_sockaddr_storage src_addr;
  struct __kernel_sockaddr_storage dst_addr;
  struct rdma_dev_addr dev_addr;
};

struct rdma_route {
  struct rdma_addr addr;
};

struct rdma_cm_id {
  struct ib_device *device;
  struct rdma_route route;
  enum rdma_ucm_port_space ps;
  enum ib_qp_type qp_type;
  __u32 port_num;
};

struct rdma_restrack_entry {
  struct task_struct *task;
  const char *kern_name;
  __u32 id;
};

struct rdma_id_private {
  struct rdma_cm_id id;
  struct rdma_bind_list *bind_list;
  enum rdma_cm_state state;
  union {
    struct ib_cm_id *ib;
  } cm_id;
  __u32 seq_num;
  __u32 qp_num;
  struct rdma_restrack_entry res;
};

struct rdma_cm_event {
  enum rdma_cm_event_type event;
  int status;
};

#pragma clang attribute pop

#endif
