/* What /proc says of a thread. */
#ifndef RDMA_CM_INVENTORY_PROC_H
#define RDMA_CM_INVENTORY_PROC_H

#include "rdma_cm/facts.h"

enum { CGROUPS_SIZE = 16384 };

struct thread_facts {
  nanoseconds started_before; /* to within a clock tick */
  uint32_t pid;
  char name[PROCESS_NAME_SIZE];
  size_t cgroups_size; /* 0 if not asked for */
  char cgroups[CGROUPS_SIZE];
};

/* False in a pid namespace that has kept its parent's /proc, where a number
 * from the kernel would lead to some other process. */
bool proc_shares_our_numbering(void);

/* False if the thread is gone or hidden. */
bool proc_read_thread(uint32_t thread, bool want_cgroups,
                      struct thread_facts *facts);

#endif
