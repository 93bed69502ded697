#include "attempt.h"

#include <errno.h>

enum { REJECT_NO_LISTENER = 8 }; /* IB_CM_REJ_INVALID_SERVICE_ID */

static bool is_iwarp(const struct attempt *attempt) {
  return attempt->device && attempt->device->info.transport == TRANSPORT_IWARP;
}

void attempt_enter(struct attempts *attempts, struct attempt *attempt,
                   enum phase phase, nanoseconds time) {
  attempts->unanswered -= attempt_is_unanswered(attempt);
  attempt->phase = (uint8_t)phase;
  attempt->since = time;
  attempts->unanswered += attempt_is_unanswered(attempt);
}

void attempt_forget(struct attempts *attempts, struct attempt *attempt) {
  if (attempts->first_new == attempt)
    attempts->first_new = map_next(&attempts->all, attempt);
  attempts->unanswered -= attempt_is_unanswered(attempt);
  owner_set(&attempt->owner, (struct owner){0});
  map_remove(&attempts->all, attempt);
}

static const struct endpoint *server_of(const struct attempt *attempt) {
  return attempt->role == ROLE_SERVER ? &attempt->id.local
                                      : &attempt->id.remote;
}

/* Owners. */

static bool is_named(const struct owner *owner) {
  return owner->module || owner->program;
}

void attempt_learn_owner(struct attempts *attempts, struct attempt *attempt,
                         struct owner owner) {
  if (!is_named(&owner) && !owner.is_kernel)
    return;
  owner_set(&attempt->owner, owner);
  lookup_note_owner(&attempts->lookup, attempt->role, server_of(attempt),
                    owner);
}

/* A program sends its requests and answers, and destroys its IDs, in threads of
 * its own. The kernel's threads also destroy IDs for programs. */
static void note_thread(struct attempts *attempts, struct attempt *attempt,
                        const struct record *record) {
  if (attempt->owner.program || attempt->owner.is_kernel)
    return;
  struct owner owner = programs_find_traced(attempts->lookup.programs,
                                            record->thread, record->time);
  if (owner.program || record->tracepoint != CM_ID_DESTROY ||
      attempt->role == ROLE_CLIENT)
    attempt_learn_owner(attempts, attempt, owner);
}

/* Asking costs more than all else, so it is done only for what is missing. */
void attempt_ask_kernel(struct attempts *attempts, struct attempt *attempt) {
  struct lookup *lookup = &attempts->lookup;
  const struct program *program = attempt->owner.program;
  struct cm_id *id = &attempt->id;
  struct cm_id found;

  if (attempt->was_asked_for ||
      (program && program->process.pid && id->port != PORT_ANY &&
       id->local.family != FAMILY_GID))
    return;
  attempt->was_asked_for = true;
  if (id->has_number &&
      lookup_id(lookup, attempt->device, id->number, &id->local, &found)) {
    found.state = id->state;
    if (found.qp_type == QP_TYPE_UNKNOWN) /* as it is until there is a QP */
      found.qp_type = id->qp_type;
    *id = found;
    if (id->port_space == SPACE_UDP || id->port_space == SPACE_IPOIB)
      attempt_enter(attempts, attempt, OVER, 0);
  } else if (attempt->has_listener &&
             lookup_id(lookup, attempt->device, attempt->listener, &id->local,
                       &found)) {
    id->port = found.port;
  } else {
    return;
  }
  lookup_note_place(lookup, &id->local.address,
                    (struct place){attempt->device, id->port});
  attempt_learn_owner(attempts, attempt, lookup_owner_of(lookup, &found));
}

static void find_owner(struct attempts *attempts, struct attempt *attempt) {
  attempt_ask_kernel(attempts, attempt);
  if (is_named(&attempt->owner))
    return;
  struct owner last =
      lookup_last_owner(&attempts->lookup, attempt->role, server_of(attempt));
  if (attempt->owner.is_kernel ? last.is_kernel : attempt->role == ROLE_SERVER)
    owner_set(&attempt->owner, last);
}

/* Outcomes. */

static void tell(struct attempts *attempts, struct attempt *attempt,
                 nanoseconds time, enum outcome_kind kind,
                 enum failure_reason reason) {
  bool is_timed =
      attempt->since && (attempt->phase == OPEN || attempt->phase == CONNECTED);

  find_owner(attempts, attempt);
  struct program *program = attempt->owner.program;
  struct outcome outcome = {
      .id = attempt->id,
      .time = time,
      .duration = is_timed ? time - attempt->since : 0,
      .has_duration = is_timed,
      .status = attempt->status,
      .kind = (uint8_t)kind,
      .reason = (uint8_t)reason,
      .role = attempt->role,
  };
  outcome.id.module = attempt->owner.module;
  if (attempt->device)
    memcpy(outcome.device, attempt->device->info.name, sizeof outcome.device);
  if (program && kind == OUTCOME_ESTABLISHED)
    program->has_connected = true;
  /* Memory is locked before a request is sent, or before one is accepted. */
  if (program && kind == OUTCOME_FAILED &&
      (reason == REASON_DECLINED || reason == REASON_ABANDONED) &&
      !attempt->id.qp_number && program_is_short_of_memlock(program)) {
    outcome.is_short_of_memlock = true;
    outcome.memlock = program->memlock;
  }
  journal_add(attempts->journal, &outcome, program);
}

static void establish(struct attempts *attempts, struct attempt *attempt,
                      nanoseconds time) {
  tell(attempts, attempt, time, OUTCOME_ESTABLISHED, 0);
  attempt_enter(attempts, attempt, CONNECTED, time);
}

static void close_connection(struct attempts *attempts, struct attempt *attempt,
                             nanoseconds time) {
  if (attempts->tells_closings)
    tell(attempts, attempt, time, OUTCOME_CLOSED, 0);
  attempt_enter(attempts, attempt, OVER, 0);
}

/* An ID whose address or route was not resolved may try again. */
void attempt_fail(struct attempts *attempts, struct attempt *attempt,
                  nanoseconds time, enum failure_reason reason) {
  tell(attempts, attempt, time, OUTCOME_FAILED, reason);
  attempt_enter(attempts, attempt, reason == REASON_UNRESOLVED ? OVER : FAILED,
                0);
}

static enum failure_reason reason_for(const struct record *record) {
  switch (record->event) {
  case EVENT_REJECTED:
    /* iWARP's drivers disagree on which errno means that nothing listens. */
    return record->status == REJECT_NO_LISTENER ? REASON_NO_LISTENER
                                                : REASON_REJECTED;
  case EVENT_UNREACHABLE:
    return REASON_UNREACHABLE;
  default:
    return record->status == -EHOSTUNREACH || record->status == -ENETUNREACH
               ? REASON_UNREACHABLE
               : REASON_ABANDONED;
  }
}

/* Steps of an ID that is followed. */

static bool is_connected(const struct attempt *attempt) {
  return attempt->phase == CONNECTED || attempt->phase == PRESUMED;
}

static bool is_undecided(const struct attempt *attempt) {
  return attempt->phase == OPEN || attempt->phase == PRESUMED ||
         attempt->phase == IN_DOUBT;
}

void attempt_open(struct attempts *attempts, struct attempt *attempt,
                  nanoseconds time) {
  attempt->id.state = CM_CONNECT;
  attempt_enter(attempts, attempt, OPEN, time);
}

static void take_disconnection(struct attempts *attempts,
                               struct attempt *attempt, nanoseconds time) {
  if (attempt->phase == OPEN && is_iwarp(attempt))
    attempt_fail(attempts, attempt, time, REASON_ABANDONED);
  /* A client that disconnects at once can overtake its own last message of the
   * handshake, and then the server is never told that it was established. */
  else if (attempt->phase == OPEN)
    establish(attempts, attempt, time);
  attempt->id.state = CM_DISCONNECT;
  if (is_connected(attempt) || attempt->phase == IN_DOUBT)
    close_connection(attempts, attempt, time);
}

static void take_event(struct attempts *attempts, struct attempt *attempt,
                       const struct record *record) {
  nanoseconds time = record->time;

  attempt->status = record->status;
  switch (record->event) {
  case EVENT_ROUTE_ERROR:
    attempt_fail(attempts, attempt, time, REASON_UNRESOLVED);
    break;
  case EVENT_ROUTE_RESOLVED:
    attempt->id.state = CM_ROUTE_RESOLVED;
    /* On iWARP no tracepoint marks the request, so the route stands for it. */
    if (is_iwarp(attempt) && attempt->id.port_space != SPACE_UDP)
      attempt_open(attempts, attempt, time);
    break;
  case EVENT_CONNECT_RESPONSE: /* all that a client in user space is told */
  case EVENT_ESTABLISHED:
    if (is_undecided(attempt))
      establish(attempts, attempt, time);
    break;
  case EVENT_CONNECT_ERROR:
  case EVENT_UNREACHABLE:
  case EVENT_REJECTED:
    /* These can follow a response, if the server gives up or a QP fails. */
    if (attempt->phase == CONNECTED)
      close_connection(attempts, attempt, time);
    else if (is_undecided(attempt))
      attempt_fail(attempts, attempt, time, reason_for(record));
    break;
  case EVENT_DISCONNECTED:
    take_disconnection(attempts, attempt, time);
    break;
  default:
    break;
  }
  /* Only a datagram ID gets an answer, or joins a group, with no request. */
  if (attempt->phase == PREPARING && record->event > EVENT_ROUTE_ERROR)
    attempt_enter(attempts, attempt, OVER, 0);
}

static void destroy(struct attempts *attempts, struct attempt *attempt,
                    const struct record *record) {
  nanoseconds time = record->time;

  if (attempt->phase != OVER && attempt->phase != FAILED)
    note_thread(attempts, attempt, record);
  if (attempt->phase != UNTOLD)
    attempt->status = 0;
  const struct program *program = attempt->owner.program;

  if (attempt->phase == UNTOLD) {
    attempt_fail(attempts, attempt, attempt->since, REASON_UNRESOLVED);
  } else if (is_connected(attempt)) {
    close_connection(attempts, attempt, time);
  } else if (attempt->phase == OPEN) {
    /* No tracepoint marks a refusal on iWARP, nor one that a listener's handler
     * makes by failing, as it does when its backlog is full. The thread that
     * called the handler then destroys the ID. */
    bool is_refusal =
        attempt->role == ROLE_SERVER &&
        (is_iwarp(attempt) || record->thread == attempt->request_thread);
    attempt_fail(attempts, attempt, time,
                 is_refusal ? REASON_DECLINED : REASON_ABANDONED);
  } else if (attempt->phase == PREPARING &&
             /* Resolving an address is also how a program finds its device. */
             (attempt->id.state != CM_ADDR_RESOLVED ||
              (program && program_is_short_of_memlock(program)))) {
    attempt_fail(attempts, attempt, time, REASON_ABANDONED);
  }
  if (attempt->phase == FAILED && attempt->id.state == CM_CONNECT)
    cache_get(&attempts->just_failed, map_key(attempt), sizeof(struct key), 0);
  attempt_forget(attempts, attempt);
}

void attempt_take_step(struct attempts *attempts, struct attempt *attempt,
                       const struct record *record) {
  if (record->local.family != FAMILY_GID) {
    attempt->id.local = record->local;
    attempt->id.remote = record->remote;
  }
  switch (record->tracepoint) {
  case CM_QP_CREATE: /* programs make their QPs without rdma_cm */
    attempt->owner.is_kernel = true;
    break;
  case CM_SEND_REQ:
  case CM_SEND_REP:
    attempt->id.qp_number = record->qp_number;
    attempt->request_thread = 0;
    note_thread(attempts, attempt, record);
    if (record->tracepoint == CM_SEND_REQ)
      attempt_open(attempts, attempt, record->time);
    break;
  case CM_SEND_REJ: /* a client's is followed by its cause */
    note_thread(attempts, attempt, record);
    if (attempt->role == ROLE_SERVER && attempt->phase == OPEN)
      attempt_fail(attempts, attempt, record->time, REASON_DECLINED);
    break;
  case CM_EVENT_HANDLER:
    take_event(attempts, attempt, record);
    break;
  default:
    destroy(attempts, attempt, record);
  }
}
