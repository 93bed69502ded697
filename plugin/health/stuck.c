/* Stuck IDs: one problem for each service. */
#include "checks.h"

struct stuck_ids {
  size_t count;
  size_t explained; /* by another problem, and not in `count` */
  /* By what they wait for, or else by state; with the first of each. */
  struct stuck_group {
    size_t count;
    const struct tracked_id *first;
  } groups[WAIT_COUNT + CM_STATE_COUNT];
};

struct stalled_server {
  bool is_here; /* and is not accepting */
};

static const struct stalled_server *
find_stalled(const struct health *health, const struct endpoint *server) {
  char key[ENDPOINT_TEXT_SIZE];

  if (!map_count(&health->stalled_servers))
    return NULL;
  endpoint_format(server, key);
  return map_find(&health->stalled_servers, key, strlen(key));
}

bool is_stalled(const struct health *health, const struct endpoint *server) {
  return find_stalled(health, server) != NULL;
}

/* Once its queue is full, a server that accepts nothing also refuses, and a
 * peer that never answers also times attempts out. */
static int note_if_stalled(struct health *health, const struct device *device,
                           const struct tracked_id *tracked) {
  bool is_here =
      tracked->wait == WAIT_ACCEPT && tracked->state_since < health->now;
  char key[ENDPOINT_TEXT_SIZE];

  if (!is_here && !(tracked->wait == WAIT_ANSWER && tracked->is_stuck))
    return 0;
  endpoint_format(server_end(&tracked->id, tracked->role), key);
  struct stalled_server *server =
      map_get(&health->stalled_servers, key, strlen(key), sizeof *server);
  if (!server)
    return -ENOMEM;
  server->is_here |= is_here;
  return is_here ? explain_refusals(health, device->title, tracked->id.port)
                 : 0;
}

int find_stalled_servers(struct health *health) {
  for (size_t i = 0; i < health->snapshot->reading.device_count; i++) {
    const struct device *device = health->snapshot->reading.devices[i];
    FOR_EACH (tracked, &device->ids)
      if (tracked->wait != WAIT_NONE &&
          note_if_stalled(health, device, tracked))
        return -ENOMEM;
  }
  return 0;
}

static bool is_explained(const struct health *health,
                         const struct device *device,
                         const struct tracked_id *tracked) {
  const struct cm_id *id = &tracked->id;
  char key[ENDPOINT_TEXT_SIZE];

  if (link_problem(health, device->title, id->port) ||
      is_of_a_down_session(health, id, tracked->role))
    return true;
  if (tracked->role != ROLE_CLIENT ||
      (tracked->wait != WAIT_ANSWER && tracked->wait != WAIT_QP))
    return false;

  const struct stalled_server *server = find_stalled(health, &id->remote);
  endpoint_format(&id->remote, key);
  return (server && server->is_here) ||
         ledger_find(&health->ledger, PROBLEM_CONNECTS_FAILING, key);
}

static void add_id(const struct health *health, const struct device *device,
                   const struct tracked_id *tracked, struct stuck_ids *stuck) {
  if (device->reading != READING_FRESH ||
      is_explained(health, device, tracked)) {
    stuck->explained++;
    return;
  }
  struct stuck_group *group =
      &stuck->groups[tracked->wait == WAIT_NEXT_STATE
                         ? WAIT_COUNT + tracked->id.state
                         : tracked->wait];
  stuck->count++;
  if (group->count++ == 0)
    group->first = tracked;
}

static void say_group(char *sentence, const struct stuck_group *group) {
  const struct tracked_id *first = group->first;
  const struct endpoint *end = server_end(&first->id, first->role);
  const char *are = group->count == 1 ? "is" : "are";
  char where[ENDPOINT_TEXT_SIZE];

  if (first->wait == WAIT_ACCEPT)
    say_more(sentence, "%zu request%s %s not being accepted", group->count,
             plural(group->count), are);
  else if (first->wait == WAIT_ANSWER)
    say_more(sentence,
             "%zu attempt%s to connect %s stuck, unanswered or failed",
             group->count, plural(group->count), are);
  else if (first->wait == WAIT_QP)
    say_more(sentence, "%zu connection%s %s stuck with a queue pair in %s",
             group->count, plural(group->count), are,
             qp_state_names[first->qp_state]);
  else
    say_more(sentence, "%zu ID%s %s stuck in %s", group->count,
             plural(group->count), are, cm_state_names[first->id.state]);

  say_more(sentence, "%s", group->count == 1 ? "; it is" : "; the first is");
  if (first->process)
    say_more(sentence, " held by %s(%" PRIu32 ")", first->process->name,
             first->process->pid);
  else
    say_more(sentence, " held by %s",
             first->id.module ? first->id.module : "an unknown owner");
  endpoint_format(end, where);
  if (end->family != FAMILY_NONE)
    say_more(sentence, ", %s %s", first->role == ROLE_SERVER ? "at" : "to",
             where);
  address_format(&first->id.remote.address, where);
  if (first->role == ROLE_SERVER && first->id.remote.family != FAMILY_NONE)
    say_more(sentence, ", from %s", where);
}

static int report(struct health *health, const char *service,
                  const struct stuck_ids *stuck) {
  const struct stuck_group *largest = stuck->groups;

  struct entry *entry =
      ledger_report(&health->ledger, PROBLEM_STUCK, service, SEVERITY_WARNING);
  if (!entry)
    return -ENOMEM;
  for (size_t i = 1; i < LENGTH(stuck->groups); i++)
    if (stuck->groups[i].count > largest->count)
      largest = &stuck->groups[i];

  say_more(entry->problem.message, "%.48s: ", service);
  say_group(entry->problem.message, largest);
  if (stuck->count > largest->count)
    say_more(entry->problem.message, "; %zu more stuck otherwise",
             stuck->count - largest->count);
  set_field(entry->problem.service, service);
  entry->problem.peer[0] = '\0';
  if (largest->first->id.remote.family != FAMILY_NONE)
    address_format(&largest->first->id.remote.address, entry->problem.peer);
  say_anew(entry->ending, "%.48s: no ID is stuck any more", service);
  return 0;
}

static int gather(struct health *health) {
  size_t services = health->seen->rules->services.count;

  health->stuck.count = 0;
  for (size_t i = 0; i < health->snapshot->reading.device_count; i++) {
    const struct device *device = health->snapshot->reading.devices[i];
    const verdict_list *verdicts =
        &health->seen->verdicts->devices.items[i].ids;

    for (size_t j = 0; j < device->ids.count; j++) {
      if (!device->ids.items[j].is_stuck)
        continue;
      while (health->stuck.count < services)
        if (!array_append(&health->stuck))
          return -ENOMEM;
      add_id(health, device, &device->ids.items[j],
             &health->stuck.items[verdicts->items[j]->service->index]);
    }
  }
  return 0;
}

int check_stuck_ids(struct health *health) {
  int status = gather(health);

  if (health->snapshot->reading.failed_reads)
    ledger_doubt_kind(&health->ledger, PROBLEM_STUCK);
  for (size_t i = 0; i < health->stuck.count && status == 0; i++) {
    const struct stuck_ids *stuck = &health->stuck.items[i];
    const char *service = health->seen->rules->services.items[i]->name;
    struct entry *entry =
        stuck->explained ? ledger_find(&health->ledger, PROBLEM_STUCK, service)
                         : NULL;

    if (stuck->count)
      status = report(health, service, stuck);
    else if (entry && entry->problem.is_open)
      ledger_doubt(entry);
  }
  return status;
}
