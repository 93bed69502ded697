/* What the BPF program and user space share. It holds facts only: what they
 * mean is decided in attempts.c. */
#ifndef RDMA_CM_EVENTS_EVENT_H
#define RDMA_CM_EVENTS_EVENT_H

#include <linux/types.h>
#include <stdbool.h>

enum {
  EVENT_NAME_SIZE = 64,
  EVENT_SOCKADDR_SIZE = 32, /* up to the port of a sockaddr_ib */
  EVENT_CGROUPS_SIZE = 4096,
  TRACED_DEVICES = 4096,
  TRACER_COPIES = 3, /* of each program: see bpf/stand_ins.h */
};

/* Up to EVENT_DISCONNECTED, the kernel's enum rdma_cm_event_type. */
enum event_type {
  EVENT_ADDR_RESOLVED,
  EVENT_ADDR_ERROR,
  EVENT_ROUTE_RESOLVED,
  EVENT_ROUTE_ERROR,
  EVENT_CONNECT_REQUEST,
  EVENT_CONNECT_RESPONSE,
  EVENT_CONNECT_ERROR,
  EVENT_UNREACHABLE,
  EVENT_REJECTED,
  EVENT_ESTABLISHED,
  EVENT_DISCONNECTED,
  EVENT_SEND_REQUEST,
  EVENT_SEND_REJECT,
  EVENT_DESTROY,
};

/* How far ib_cm or iw_cm, the layer below, has got with the ID. */
enum handshake {
  HANDSHAKE_NONE, /* it was never asked, or the owner's handler failed */
  HANDSHAKE_WAITING,
  HANDSHAKE_CONNECTED,
  HANDSHAKE_OVER,
  HANDSHAKE_UNKNOWN, /* iw_cm keeps its state to itself */
};

/* Followed by `cgroups_size` bytes. For each hierarchy, these are the names
 * from the owner's cgroup upwards, each with its NUL, and then an empty one. */
struct event {
  __u64 address; /* of the ID; soon used again */
  __u64 time;    /* CLOCK_BOOTTIME */
  __u32 serial;  /* random: tells apart the IDs that have had one address */
  __u32 lost;    /* events that were dropped before this one, in all */
  __s32 status;
  __u32 device_index;
  __u32 number;
  __u32 port;
  __u32 qp_number;
  __u32 pid; /* in the reader's namespace, or 0 */
  __u16 cgroups_size;
  __u16 port_space;
  __u8 type;      /* enum event_type */
  __u8 state;     /* enum cm_state */
  __u8 handshake; /* enum handshake */
  __u8 qp_type;
  bool has_device;
  bool is_server;
  bool is_iwarp;
  bool is_module;
  __u8 local[EVENT_SOCKADDR_SIZE];
  __u8 remote[EVENT_SOCKADDR_SIZE];
  char device[EVENT_NAME_SIZE];
  char owner[EVENT_NAME_SIZE]; /* a module's or process's name, or empty */
};

/* Of calls of the tracepoints. */
struct copy_counts {
  __u32 stood_in;                 /* taken by a copy other than the first */
  __u32 passed_on[TRACER_COPIES]; /* for lack of memory */
};

struct tracer_settings {
  __u32 pid_namespace; /* its inode, or 0 for the first */
  __u32 is_prompt;     /* wake the reader for every event */
};

#endif
