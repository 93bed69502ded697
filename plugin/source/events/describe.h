/* Turns the kernel's forms in an event into plain facts. */
#ifndef RDMA_CM_EVENTS_DESCRIBE_H
#define RDMA_CM_EVENTS_DESCRIBE_H

#include "event.h"

#include "rdma_cm/facts.h"

struct endpoint describe_endpoint(const __u8 bytes[EVENT_SOCKADDR_SIZE]);

/* All but its owner. */
struct cm_id describe_id(const struct event *event);

/* Writes the paths as struct process has them, and gives their size. A path
 * that was cut short is left out. */
size_t describe_cgroups(const struct event *event,
                        char paths[2 * EVENT_CGROUPS_SIZE]);

#endif
