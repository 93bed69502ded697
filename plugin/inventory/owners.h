/* The processes behind thread ids, looked up once in each read. */
#ifndef RDMA_CM_INVENTORY_OWNERS_H
#define RDMA_CM_INVENTORY_OWNERS_H

#include "proc.h"

struct thread;
struct owner;

/* Zeroed, it is empty. */
struct owners {
  ARRAY(struct thread) threads; /* by id */
  ARRAY(struct owner *) all;
  size_t last_asked;

  bool want_cgroups;
  enum { PROC_UNCHECKED, PROC_OURS, PROC_FOREIGN } proc;
  struct thread_facts facts;
};

void owners_clear(struct owners *owners);

void owners_begin_read(struct owners *owners, bool want_cgroups);

struct lookup {
  struct process *process; /* NULL if that is not certain */
  bool is_too_young;
};

/* The process of a thread that a row names. A thread that started after the row
 * was asked for may only have been given a dead one's number. */
struct lookup owners_find(struct owners *owners, uint32_t thread_id,
                          nanoseconds asked_at);

/* Has a process last until the end of the next read. Takes NULL. */
void owners_keep(struct process *process);

/* Frees those not kept, and numbers the rest. Gives how many those are. */
size_t owners_end_read(struct owners *owners);

#endif
