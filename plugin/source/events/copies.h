/* The copies of each BPF program: see bpf/stand_ins.h. Errors are negative, and
 * set errno. */
#ifndef RDMA_CM_EVENTS_COPIES_H
#define RDMA_CM_EVENTS_COPIES_H

#include "skips.h"

struct bpf_object;

/* Before loading, leaves out those that the running kernel does not need. */
int copies_choose(struct bpf_object *object);

int copies_count_skips(const struct bpf_object *object, struct skips *skips);

#endif
