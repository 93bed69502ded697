/* What outcomes do not say of their ports: transport, state and the like. */
#ifndef RDMA_CMSTAT_LINKS_H
#define RDMA_CMSTAT_LINKS_H

#include "rdma_cm/settings.h"
#include "rdma_cm/snapshot.h"

struct links;

struct links *links_new(const struct settings *settings);
void links_free(struct links *links);

/* The outcome's device with that one port, as of a second ago at most; or NULL.
 * Valid until the next call. */
const struct device *links_find(struct links *links,
                                const struct outcome *outcome, nanoseconds now);

#endif
