#include "series.h"

static void send_gauge(const struct value_sink *sink,
                       const struct subject *subject, const char *type,
                       const char *instance, uint64_t objects) {
  sink->send(&(struct value){subject->name.text, type, instance,
                             .gauge = (double)objects},
             sink->context);
}

static void send_counter(const struct value_sink *sink,
                         const struct subject *subject, const char *instance,
                         uint64_t count) {
  sink->send(&(struct value){subject->name.text, "connections", instance,
                             .is_counter = true, .counter = count},
             sink->context);
}

static void send_one(const struct value_sink *sink,
                     const struct subject *subject, size_t gauge) {
  static const char *const plain[GAUGE_STATES] = {[GAUGE_TOTAL] = "total",
                                                  [GAUGE_STUCK] = "stuck",
                                                  [GAUGE_PEERS] = "peers"};
  uint32_t ids = subject->read.gauges[gauge];

  if (gauge < GAUGE_STATES) {
    send_gauge(sink, subject, "objects", plain[gauge], ids);
  } else if (gauge < GAUGE_SPACES) {
    send_gauge(sink, subject, "current_connections",
               cm_state_names[gauge - GAUGE_STATES], ids);
  } else {
    const struct name instance =
        gauge < GAUGE_QP_STATES
            ? name_of("ps", port_space_names[gauge - GAUGE_SPACES])
            : name_of("qp", qp_state_names[gauge - GAUGE_QP_STATES]);
    send_gauge(sink, subject, "objects", instance.text, ids);
  }
}

static void send_counts(struct subject *subject,
                        const struct dispatch *dispatch) {
  for (size_t gauge = 0; gauge < GAUGE_COUNT; gauge++) {
    if (gauge == GAUGE_STUCK && !dispatch->has_history)
      continue;
    if (subject->read.gauges[gauge])
      subject->started |= GAUGE_BIT(gauge);
    if (subject->started & GAUGE_BIT(gauge))
      send_one(dispatch->sink, subject, gauge);
  }

  if (subject->kind == SUBJECT_SERVICE && subject->read.gauges[GAUGE_TOTAL])
    subject->has_counters = true;
  if (subject->has_counters && dispatch->has_history) {
    send_counter(dispatch->sink, subject, "opened", subject->opened);
    send_counter(dispatch->sink, subject, "closed", subject->closed);
  }
}

static void send_device(const struct subject *subject,
                        const struct value_sink *sink) {
  for (size_t i = 0; i < subject->resources.count; i++) {
    const struct resource_series *series = &subject->resources.items[i];
    send_gauge(sink, subject, "objects", series->instance.text,
               series->objects);
  }
  if (subject->has_counters)
    send_counter(sink, subject, "created", subject->created);
}

/* An idle subject is sent at least once, so that its last value is a zero. */
static bool has_ended(struct subject *subject,
                      const struct dispatch *dispatch) {
  bool was_idle = subject->is_idle;

  subject->is_idle = !subject->read.kept && !subject->read.gauges[GAUGE_TOTAL];
  if (!was_idle)
    subject->idle_since = dispatch->now;
  return was_idle && subject->is_idle &&
         dispatch->now - subject->idle_since >= dispatch->forget_after;
}

void send_subjects(subject_list *subjects, const struct dispatch *dispatch) {
  for (size_t i = 0; i < subjects->count;) {
    struct subject *subject = subjects->items[i];
    bool withheld = subject->read.withheld ||
                    (subject->kind >= SUBJECT_HOST && !dispatch->has_sums);

    if (!withheld && has_ended(subject, dispatch)) {
      subjects_remove(subjects, subject);
      continue;
    }
    if (!withheld && subject->kind == SUBJECT_DEVICE)
      send_device(subject, dispatch->sink);
    else if (!withheld)
      send_counts(subject, dispatch);
    i++;
  }
}
