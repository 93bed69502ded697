#ifndef RDMA_CM_EVENTS_SMALL_PAGES_H
#define RDMA_CM_EVENTS_SMALL_PAGES_H

#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* For the large tables that the ring is emptied into. khugepaged locks memory
 * while it makes a huge page, and runs at the lowest priority: on a busy host
 * it can hold up a write for a second, which is enough to fill the ring.
 * Gives `table`, which may be NULL. */
static inline void *in_small_pages(void *table, size_t size) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t before = -(uintptr_t)table % page;

  if (table && size > before)
    madvise((char *)table + before, (size - before) / page * page,
            MADV_NOHUGEPAGE);
  return table;
}

#endif
