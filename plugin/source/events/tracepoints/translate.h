/* Makes the tracer's events out of the plain tracepoints' records. These have
 * no state, role, device or owner, so each ID is followed from its start. */
#ifndef RDMA_CM_EVENTS_TRANSLATE_H
#define RDMA_CM_EVENTS_TRANSLATE_H

#include "../tracer.h"
#include "instance.h"

struct translator;

struct translator *translator_new(event_handler *handler, void *context);
void translator_free(struct translator *translator);

void translate(struct translator *translator, const struct records *records,
               nanoseconds now);

/* In all, as the tracer counts them. */
uint32_t translator_lost(const struct translator *translator);
int translator_created(const struct translator *translator,
                       struct device_count counts[TRACED_DEVICES]);

#endif
