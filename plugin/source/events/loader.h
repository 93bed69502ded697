/* Finds the tracer and starts it, or says why it cannot. */
#ifndef RDMA_CM_EVENTS_LOADER_H
#define RDMA_CM_EVENTS_LOADER_H

#include "tracer.h"

#include "rdma_cm/clock.h"

/* Zeroed, it is ready. */
struct loader {
  void *library;
  const struct tracer_calls *calls;
  struct error fault; /* cause and remedy, or empty */
  nanoseconds next_try;
  nanoseconds pause;
};

/* True if the tracer is loaded and worth starting now. It never loads rdma_cm.
 */
bool loader_is_ready(struct loader *loader, nanoseconds now);

/* NULL with a fault if the kernel will not have it. */
struct tracer *loader_start(struct loader *loader, nanoseconds now,
                            event_handler *handler, void *context);

void loader_close(struct loader *loader);

#endif
