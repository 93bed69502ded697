/* Expectations that are not met. */
#include "checks.h"

struct measure {
  uint64_t of[QUANTITY_COUNT];
  bool lacks_a_port; /* one that it selects did not answer */
  bool lacks_a_session;
};

static bool is_bounded(const struct expectation *expectation,
                       enum quantity quantity) {
  const struct bounds *bounds = &expectation->bounds[quantity];
  return bounds->min > 0 || bounds->max < UINT64_MAX;
}

/* A peer or a port that an expectation has counted already. */
struct counted {
  const struct port *port;
  uint64_t expectation;
  struct address peer;
};

static int count_once(struct map *counted, const struct counted *key,
                      uint64_t *count) {
  size_t before = map_count(counted);

  if (!map_get(counted, key, sizeof *key, 0))
    return -ENOMEM;
  *count += map_count(counted) - before;
  return 0;
}

static int add_id(struct health *health, uint32_t index,
                  const struct port *port, const struct tracked_id *tracked,
                  struct map *counted) {
  const struct expectation *expectation =
      &health->seen->rules->expectations.items[index];
  struct measure *measure = &health->measures.items[index];
  const struct cm_id *id = &tracked->id;
  int status = 0;

  measure->of[QUANTITY_IDS]++;
  measure->of[QUANTITY_UP] += tracked->is_up;
  measure->of[QUANTITY_LISTENERS] += id->state == CM_LISTEN;
  measure->lacks_a_port |= port && port->state == UNREADABLE;
  measure->lacks_a_session |=
      tracked->group && !tracked->group->sessions->is_known;

  if (is_bounded(expectation, QUANTITY_PEERS) && id->state == CM_CONNECT &&
      id->remote.family != FAMILY_NONE)
    status =
        count_once(counted, &(struct counted){NULL, index, id->remote.address},
                   &measure->of[QUANTITY_PEERS]);
  if (status == 0 && is_bounded(expectation, QUANTITY_ACTIVE_PORTS) &&
      expectation->selects_ids && port && port->state == KNOWN &&
      !port->is_down)
    status = count_once(counted, &(struct counted){port, index, {{0}}},
                        &measure->of[QUANTITY_ACTIVE_PORTS]);
  return status;
}

static void add_ports(const struct expectation *expectation,
                      const struct device *device, struct measure *measure) {
  struct candidate candidate = {.id.state = CM_STATE_COUNT,
                                .device = device->info.name,
                                .role = ROLE_COUNT};

  if (expectation->selects_ids || device->reading == READING_GONE ||
      !is_bounded(expectation, QUANTITY_ACTIVE_PORTS))
    return;
  FOR_EACH (port, &device->ports) {
    candidate.id.port = port->number;
    if (!filter_matches(&expectation->filter, &candidate))
      continue;
    measure->of[QUANTITY_ACTIVE_PORTS] +=
        port->state == KNOWN && !port->is_down;
    measure->lacks_a_port |= port->state == UNREADABLE;
  }
}

static int measure_device(struct health *health, size_t index,
                          struct map *counted) {
  const struct device *device = health->snapshot->reading.devices[index];
  const verdict_list *verdicts =
      &health->seen->verdicts->devices.items[index].ids;

  for (size_t i = 0; i < health->measures.count; i++)
    add_ports(&health->seen->rules->expectations.items[i], device,
              &health->measures.items[i]);
  for (size_t i = 0; i < device->ids.count; i++) {
    const struct tracked_id *tracked = &device->ids.items[i];
    FOR_EACH (expectation, &verdicts->items[i]->expectations)
      if (add_id(health, *expectation, device_port(device, tracked->id.port),
                 tracked, counted))
        return -ENOMEM;
  }
  return 0;
}

static int measure_all(struct health *health) {
  struct map counted = {0};
  int status = 0;

  health->measures.count = 0;
  while (health->measures.count < health->seen->rules->expectations.count)
    if (!array_append(&health->measures))
      return -ENOMEM;
  for (size_t i = 0; health->measures.count &&
                     i < health->snapshot->reading.device_count && status == 0;
       i++)
    status = measure_device(health, i, &counted);
  map_clear(&counted);
  return status;
}

static void say_shortfall(char *sentence, const struct expectation *expectation,
                          enum quantity quantity, uint64_t count) {
  static const struct {
    const char *noun, *state;
  } words[QUANTITY_COUNT] = {
      [QUANTITY_UP] = {"connection", "up"},
      [QUANTITY_LISTENERS] = {"listener", "listening"},
      [QUANTITY_PEERS] = {"peer", "connected"},
      [QUANTITY_IDS] = {"ID", "there"},
      [QUANTITY_ACTIVE_PORTS] = {"port", "active"},
      [QUANTITY_PATHS] = {"path", "usable"},
  };
  const struct bounds *bounds = &expectation->bounds[quantity];
  bool is_short = count < bounds->min;
  uint64_t last_number = is_short ? bounds->min : count;

  say_more(sentence, "%" PRIu64, count);
  if (is_short)
    say_more(sentence, " of %" PRIu64, bounds->min);
  say_more(
      sentence, " %s%s%s%s %s %s", words[quantity].noun, plural(last_number),
      expectation->selection[0] ? " " : "", expectation->selection,
      last_number == 1 || count == 1 ? "is" : "are", words[quantity].state);
  if (!is_short)
    say_more(sentence, ", and the most expected is %" PRIu64, bounds->max);
}

/* Leaves the sentence empty if it is met. Gives false if that cannot be told.
 */
static bool judge(const struct expectation *expectation,
                  const struct measure *measure, char *sentence) {
  bool is_certain = true;

  for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
    const struct bounds *bounds = &expectation->bounds[quantity];
    uint64_t count = measure->of[quantity];
    bool is_doubtful =
        (quantity == QUANTITY_UP &&
         (measure->lacks_a_port || measure->lacks_a_session)) ||
        (quantity == QUANTITY_ACTIVE_PORTS && measure->lacks_a_port);

    if (is_doubtful && is_bounded(expectation, quantity)) {
      is_certain = false;
    } else if (count < bounds->min || count > bounds->max) {
      if (*sentence)
        say_more(sentence, "; ");
      else
        say_more(sentence, "%.64s: ", expectation->name);
      say_shortfall(sentence, expectation, quantity, count);
    }
  }
  return is_certain || *sentence;
}

static int check(struct health *health, const struct expectation *expectation,
                 const struct measure *measure) {
  char sentence[SENTENCE_SIZE] = "";
  bool is_known = judge(expectation, measure, sentence);
  struct entry *entry =
      ledger_find(&health->ledger, PROBLEM_UNMET, expectation->name);

  if (!array_push(&health->report.expectations,
                  (struct expectation_status){
                      expectation->name,
                      is_known && health->snapshot->reading.complete,
                      *sentence != '\0'}))
    return -ENOMEM;
  /* A reading that stands in is old, and must not open or close anything. */
  if (!is_known || health->snapshot->reading.failed_reads) {
    ledger_doubt(entry);
  } else if (*sentence) {
    entry = ledger_report(&health->ledger, PROBLEM_UNMET, expectation->name,
                          expectation->severity);
    if (!entry)
      return -ENOMEM;
    set_field(entry->problem.message, sentence);
  } else if (entry) {
    say_anew(entry->ending, "%s: the expectation is met again",
             expectation->name);
  }
  return 0;
}

int check_expectations(struct health *health) {
  int status = measure_all(health);

  FOR_EACH_VALUE (struct entry, entry, &health->ledger.entries)
    if (entry->problem.kind == PROBLEM_UNMET)
      say_anew(entry->ending, "%s: the rules no longer expect this",
               entry->problem.key);
  for (size_t i = 0; i < health->measures.count && status == 0; i++)
    status = check(health, &health->seen->rules->expectations.items[i],
                   &health->measures.items[i]);
  return status;
}
