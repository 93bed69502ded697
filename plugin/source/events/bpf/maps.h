#ifndef RDMA_CM_EVENTS_BPF_MAPS_H
#define RDMA_CM_EVENTS_BPF_MAPS_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#define MAP(name, kind, value_type, entries)                                   \
  struct {                                                                     \
    __uint(type, kind);                                                        \
    __uint(max_entries, entries);                                              \
    __type(key, __u32);                                                        \
    __type(value, value_type);                                                 \
  } name SEC(".maps") /* NOLINT(bugprone-macro-parentheses) */

#endif
