/* rdma_cm-tracepoints.so: does the tracer's job where BPF cannot be had. */
#include "translate.h"

#include <errno.h>
#include <stdlib.h>

struct tracer {
  struct instance *instance;
  struct translator *translator;
};

static void stop(struct tracer *tracer) {
  if (tracer->instance)
    instance_close(tracer->instance);
  translator_free(tracer->translator);
  free(tracer);
}

static int start(event_handler *handler, void *context, struct tracer **started,
                 struct error *detail) {
  struct tracer *tracer = calloc(1, sizeof *tracer);
  detail->text[0] = '\0';
  if (!tracer)
    return -ENOMEM;

  tracer->translator = translator_new(handler, context);
  int error =
      tracer->translator ? instance_open(&tracer->instance, detail) : -ENOMEM;
  if (error)
    stop(tracer);
  else
    *started = tracer;
  return error;
}

static int descriptor(const struct tracer *tracer) {
  return instance_descriptor(tracer->instance);
}

/* It always is: an owner must be looked up before it exits. */
static void be_prompt(struct tracer *tracer) { (void)tracer; }

/* Records that were made during a read would wake nobody, so a second read
 * takes them. */
static void drain(struct tracer *tracer) {
  for (int i = 0; i < 2; i++) {
    nanoseconds now = clock_now();
    struct records records = instance_read(tracer->instance);
    translate(tracer->translator, &records, now);
    if (!records.has_more)
      break;
  }
}

static int count_lost(struct tracer *tracer, uint32_t *dropped,
                      uint32_t *skipped) {
  if (instance_revive(tracer->instance))
    translate(tracer->translator, &(struct records){.lost = 1}, clock_now());
  *dropped = translator_lost(tracer->translator);
  *skipped = 0;
  return 0;
}

static int count_created(const struct tracer *tracer,
                         struct device_count counts[TRACED_DEVICES]) {
  return translator_created(tracer->translator, counts);
}

__attribute__((visibility("default")))
const struct tracer_calls TRACER_SYMBOL = {
    .start = start,
    .stop = stop,
    .descriptor = descriptor,
    .be_prompt = be_prompt,
    .drain = drain,
    .count_lost = count_lost,
    .count_created = count_created,
};
