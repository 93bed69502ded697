/* Sessions that are down: one problem for each peer. */
#include "checks.h"

#include <stdio.h>

/* After a port is back, its sessions wait for their next try: 10 s for NVMe,
 * and up to 30 s for NFS. The port's page lasts until then, but not past this.
 */
#define TIME_TO_RECONNECT (60 * SECOND)

/* The sessions to one peer that are down. */
struct outage {
  struct names services;
  struct names sessions;
  const struct session *first;
  size_t count;
  size_t excused;         /* since their port has only just come back */
  bool has_several_ports; /* at the peer */
  bool has_several_links; /* here */
};

static void peer_of(const struct session *session, char peer[SENTENCE_SIZE]) {
  if (session->remote.family == FAMILY_NONE)
    set_field(peer, session->target);
  else
    address_format(&session->remote.address, peer);
}

static struct entry *problem_of(const struct health *health,
                                const struct session *session) {
  char peer[SENTENCE_SIZE];

  peer_of(session, peer);
  return ledger_find(&health->ledger, PROBLEM_SESSION_DOWN, peer);
}

/* Where the peer is not known, the module must do. */
static size_t server_key(const struct endpoint *server, const char *module,
                         char key[SENTENCE_SIZE]) {
  if (server && server->family != FAMILY_NONE)
    endpoint_format(server, key);
  else
    set_field(key, module);
  return strlen(key);
}

bool is_of_a_down_session(const struct health *health, const struct cm_id *id,
                          uint8_t role) {
  char key[SENTENCE_SIZE];
  const struct map *down = &health->down_servers;

  return id->module && map_count(down) &&
         (map_find(down, key, server_key(server_end(id, role), NULL, key)) ||
          map_find(down, key, server_key(NULL, id->module, key)));
}

static void note_giving_up(const struct health *health,
                           const struct session *session, const char *service,
                           bool is_removed) {
  struct entry *entry = problem_of(health, session);
  if (!entry)
    return;
  entry->has_given_up = true;
  say_anew(entry->ending, "%.48s: the session %.64s to %s %s", service,
           session->name, entry->problem.key,
           is_removed ? "was removed while it was down"
                      : "has stopped trying to connect");
}

/* One that has been down since the first read has not shown which port it uses,
 * but another to the same peer may have. */
static struct entry *its_links_problem(const struct health *health,
                                       const struct session *session) {
  if (health->any_link_problem && !session->device[0])
    FOR_EACH (other, &health->snapshot->sessions)
      if (other->is_down && other->session.device[0] &&
          address_equal(&other->session.remote.address,
                        &session->remote.address))
        return link_problem(health, other->session.device, other->session.port);
  return link_problem(health, session->device, session->port);
}

/* Gives the link's problem that tells of it, or NULL. */
static const struct entry *leave_to_its_link(const struct health *health,
                                             const struct session *session) {
  struct entry *cause = its_links_problem(health, session);
  struct entry *own = problem_of(health, session);

  if (!cause || (own && own->problem.is_open))
    return NULL;
  cause->is_held |= cause->problem.is_open &&
                    (cause->problem.is_wrong ||
                     health->now - cause->changed_at < TIME_TO_RECONNECT);
  return cause;
}

static int add_down_session(struct health *health, struct map *outages,
                            const struct session *session,
                            const char *service) {
  char key[SENTENCE_SIZE];

  if (!map_get(&health->down_servers, key,
               server_key(&session->remote, session->module, key), 0) ||
      explain_refusals(health, session->device, session->port))
    return -ENOMEM;
  const struct entry *cause = leave_to_its_link(health, session);
  if (cause && cause->finding != FOUND_RIGHT)
    return 0;

  peer_of(session, key);
  struct outage *outage =
      map_get(outages, key, strlen(key) + 1, sizeof *outage);
  if (!outage)
    return -ENOMEM;
  if (outage->count++ == 0)
    outage->first = session;
  outage->has_several_ports |=
      session->remote.port != outage->first->remote.port;
  outage->has_several_links |=
      session->port != outage->first->port ||
      strcmp(session->device, outage->first->device) != 0;
  outage->excused += cause != NULL;
  names_add(&outage->services, service);
  names_add(&outage->sessions, session->name);
  return 0;
}

/* Adds those of this read, on the ports that the sessions may be using. Gives
 * false if some of those ports keep no count. */
static bool count_refusals(const struct health *health,
                           const struct outage *outage, struct entry *entry) {
  const struct session *session = outage->first;
  bool is_anywhere = outage->has_several_links || !session->device[0];
  bool is_counted = false;
  bool is_missed = false;

  for (size_t i = 0; i < health->snapshot->reading.device_count; i++) {
    const struct device *device = health->snapshot->reading.devices[i];
    FOR_EACH (port, &device->ports) {
      if (port->state == NOT_THERE ||
          (!is_anywhere && (port->number != session->port ||
                            strcmp(device->title, session->device) != 0)))
        continue;
      is_counted = true;
      is_missed |= port->messages != KNOWN;
      if (!port->new_messages)
        continue;
      const uint64_t *received = port->new_messages->count[MESSAGES_RECEIVED];
      entry->refusals += received[MESSAGE_REJ];
      entry->was_answered |= received[MESSAGE_REP] > 0;
    }
  }
  return is_counted && !is_missed;
}

static void count_failures(const struct health *health) {
  FOR_EACH (outcome, &health->snapshot->reading.outcomes) {
    char peer[ADDRESS_TEXT_SIZE];

    if (outcome->role != ROLE_CLIENT || !is_failure(health, outcome) ||
        !is_of_a_down_session(health, &outcome->id, outcome->role))
      continue;
    address_format(&outcome->id.remote.address, peer);
    struct entry *entry =
        ledger_find(&health->ledger, PROBLEM_SESSION_DOWN, peer);
    if (entry)
      entry->failures.by_reason[outcome->reason] += 1 + outcome->repeats;
  }
}

static bool has_no_active_port(const struct health *health) {
  return !health->any_port_is_active &&
         !health->snapshot->reading.failed_reads &&
         !health->snapshot->reading.faults[SOURCE_PORTS] &&
         health->settings->devices.selectors.count == 0;
}

static void say_cause(struct health *health, struct entry *entry,
                      const struct outage *outage, bool is_the_only_one) {
  char *sentence = entry->problem.message;
  /* A port does not say who refused. */
  bool knows_refusals =
      is_the_only_one && count_refusals(health, outage, entry);

  if (has_no_active_port(health)) {
    say_more(sentence, "; no RDMA port is active");
    health->sessions_blame_ports |= entry->problem.is_open;
  } else if (failures_total(&entry->failures)) {
    say_more(sentence, "; ");
    say_failures(sentence, &entry->failures, "");
  } else if (knows_refusals && entry->refusals) {
    say_more(sentence, "; %" PRIu64 " attempt%s refused", entry->refusals,
             entry->refusals == 1 ? " was" : "s were");
  } else if (knows_refusals && entry->spells && !entry->was_answered) {
    /* A target that accepts a connection can still turn the login down. */
    say_more(sentence,
             "; nothing has been refused, so the peer may be unreachable");
  }
}

static void describe(struct entry *entry, const struct outage *outage) {
  const struct session *first = outage->first;
  char *sentence = entry->problem.message;
  char where[SENTENCE_SIZE];

  set_field(where, entry->problem.key);
  if (first->remote.family != FAMILY_NONE && !outage->has_several_ports)
    endpoint_format(&first->remote, where);
  say_names(sentence, &outage->services);
  say_more(sentence, ": %zu session%s to %.64s (", outage->count,
           plural(outage->count), where);
  say_names(sentence, &outage->sessions);
  say_more(sentence, ") %s down", outage->count == 1 ? "is" : "are");

  set_field(entry->problem.service, outage->services.first[0]);
  set_field(entry->problem.peer, entry->problem.key);
  entry->problem.link[0] = '\0';
  if (first->device[0] && !outage->has_several_links)
    link_name(entry->problem.link, first->device, first->port);
  if (!entry->has_given_up)
    say_anew(entry->ending, "%.48s: all sessions to %s are up again",
             outage->services.first[0], entry->problem.key);
}

static int report_outages(struct health *health, const struct map *outages) {
  FOR_EACH_VALUE (struct outage, outage, outages) {
    struct entry *entry = ledger_report(&health->ledger, PROBLEM_SESSION_DOWN,
                                        map_key(outage), SEVERITY_FAILURE);
    if (!entry)
      return -ENOMEM;
    entry->is_excused = outage->excused == outage->count;
    describe(entry, outage);
  }
  count_failures(health);
  FOR_EACH_VALUE (struct outage, outage, outages)
    say_cause(
        health,
        ledger_find(&health->ledger, PROBLEM_SESSION_DOWN, map_key(outage)),
        outage, map_count(outages) == 1);
  return 0;
}

static int check_session(struct health *health, struct map *outages,
                         const struct tracked_session *tracked,
                         const char *service) {
  const struct session *session = &tracked->session;

  if (tracked->gave_up)
    note_giving_up(health, session, service, false);
  if (tracked->is_known)
    return tracked->is_down
               ? add_down_session(health, outages, session, service)
               : 0;
  ledger_doubt(problem_of(health, session));
  /* It may be the one that is being refused. */
  return explain_refusals(health, session->device, session->port);
}

int check_sessions(struct health *health) {
  const struct snapshot *snapshot = health->snapshot;
  const struct verdicts *verdicts = health->seen->verdicts;
  struct map outages = {0};
  int status = 0;

  health->sessions_blame_ports = false;
  for (size_t i = 0; i < snapshot->removed_sessions.count; i++)
    if (snapshot->removed_sessions.items[i].gave_up)
      note_giving_up(health, &snapshot->removed_sessions.items[i].session,
                     verdicts->removed_sessions.items[i]->service->name, true);
  for (size_t i = 0; i < snapshot->sessions.count && status == 0; i++)
    status = check_session(health, &outages, &snapshot->sessions.items[i],
                           verdicts->sessions.items[i]->service->name);
  if (snapshot->reading.faults[SOURCE_SESSIONS] &&
      snapshot->sessions.count == 0)
    ledger_doubt_kind(&health->ledger, PROBLEM_SESSION_DOWN);

  if (status == 0)
    status = report_outages(health, &outages);
  map_clear(&outages);
  return status;
}
