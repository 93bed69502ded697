/* Finds the attempt that a record is of, or begins one. */
#include "attempt.h"

#include "source/rdma/nldev/nldev.h"

/* IB_CM_REQ_RECEIVED, and not a datagram's look-up. */
enum { CONNECTION_REQUEST = 1 };

#define LONGEST_WAIT_FOR_OWNER (SECOND / 2)

/* What a thread did just before, which explains its next record. */
struct prelude {
  struct record record;
  struct traced_device *device;
};

struct attempts *attempts_new(struct journal *journal, bool tells_closings) {
  struct attempts *attempts = calloc(1, sizeof *attempts);

  if (attempts && lookup_init(&attempts->lookup)) {
    attempts->journal = journal;
    attempts->tells_closings = tells_closings;
    return attempts;
  }
  attempts_free(attempts);
  return NULL;
}

void attempts_free(struct attempts *attempts) {
  if (!attempts)
    return;
  attempts_forget(attempts);
  lookup_clear(&attempts->lookup);
  free(attempts);
}

static struct key key_of(uint32_t number, const struct endpoint *local,
                         const struct endpoint *remote) {
  return (struct key){local->address, remote->address, number,
                      number || local->family == FAMILY_GID ? 0 : local->port};
}

void attempts_forget(struct attempts *attempts) {
  FOR_EACH_VALUE (struct attempt, attempt, &attempts->all)
    attempt_forget(attempts, attempt);
  map_clear(&attempts->just_failed);
  map_clear(&attempts->preludes);
}

/* When there is no room, the oldest ID is no longer followed. */
static struct attempt *follow(struct attempts *attempts, const struct cm_id *id,
                              enum role role) {
  struct key key = key_of(id->number, &id->local, &id->remote);
  struct attempt *attempt = map_find(&attempts->all, &key, sizeof key);

  if (attempt && attempt->phase == UNTOLD)
    attempt_fail(attempts, attempt, attempt->since, REASON_UNRESOLVED);
  if (!attempt && map_count(&attempts->all) == MAX_FOLLOWED_IDS) {
    attempt = map_next(&attempts->all, NULL);
    journal_lose(attempts->journal, attempt->phase == OPEN ||
                                        attempt->phase == PREPARING ||
                                        attempt->phase == UNTOLD);
  }
  if (attempt)
    attempt_forget(attempts, attempt);
  attempt = map_get(&attempts->all, &key, sizeof key, sizeof *attempt);
  journal_lose(attempts->journal, !attempt);
  if (!attempt)
    return NULL;
  *attempt = (struct attempt){.id = *id, .role = (uint8_t)role};
  if (!attempts->first_new)
    attempts->first_new = attempt;
  return attempt;
}

/* The records have no port space. Between IP addresses it is all but always
 * TCP's, unless the ID is for datagrams. */
static struct attempt *begin(struct attempts *attempts,
                             const struct record *record, enum role role,
                             enum cm_state state, struct place place) {
  const struct device_info *info = place.device ? &place.device->info : NULL;
  const struct cm_id id = {
      .number = record->number,
      .has_number = info,
      .port = info && info->first_port == info->last_port ? info->first_port
                                                          : place.port,
      .local = record->local,
      .remote = record->remote,
      .state = (uint8_t)state,
      .port_space = record->remote.family == FAMILY_GID ? SPACE_IB : SPACE_TCP,
      .qp_type = QP_TYPE_RC,
  };
  struct attempt *attempt = follow(attempts, &id, role);

  if (attempt)
    attempt->device = place.device;
  return attempt;
}

static struct place place_of(const struct attempts *attempts,
                             const struct record *record) {
  return lookup_place(&attempts->lookup, &record->local.address);
}

/* It is used up. Zeroed, there was none. */
static struct prelude take_prelude(struct attempts *attempts, uint32_t thread) {
  struct prelude *kept = map_find(&attempts->preludes, &thread, sizeof thread);
  struct prelude prelude = {0};

  if (kept) {
    prelude = *kept;
    kept->record.tracepoint = CM_ID_DESTROY;
  }
  return prelude;
}

static void note_prelude(struct attempts *attempts, const struct record *record,
                         struct traced_device *device) {
  struct prelude *prelude = cache_get(&attempts->preludes, &record->thread,
                                      sizeof record->thread, sizeof *prelude);
  if (prelude)
    *prelude = (struct prelude){*record, device};
}

static void take_attachment(struct attempts *attempts,
                            const struct record *record) {
  struct traced_device *device =
      lookup_device(&attempts->lookup, record->device, record->time);

  if (device)
    device->created++;
  lookup_note_place(&attempts->lookup, &record->local.address,
                    (struct place){device, PORT_ANY});
  if (address_is_wildcard(&record->remote.address))
    note_prelude(attempts, record, device);
}

/* On iWARP, a request's ID is given its device before its addresses. */
static void take_request(struct attempts *attempts,
                         const struct record *record) {
  struct prelude prelude = take_prelude(attempts, record->thread);
  bool has_listener = prelude.record.tracepoint == CM_REQ_HANDLER;

  if (has_listener && prelude.record.event != CONNECTION_REQUEST)
    return;
  if (prelude.record.tracepoint == CM_ID_ATTACH &&
      address_is_wildcard(&prelude.record.local.address))
    lookup_note_place(&attempts->lookup, &record->local.address,
                      (struct place){prelude.device, PORT_ANY});
  struct attempt *attempt = begin(attempts, record, ROLE_SERVER, CM_CONNECT,
                                  place_of(attempts, record));
  if (!attempt)
    return;
  attempt->request_thread = record->thread;
  attempt->listener = prelude.record.number;
  attempt->has_listener = has_listener;
  attempt_open(attempts, attempt, record->time);
}

static struct attempt *begin_unresolved(struct attempts *attempts,
                                        const struct record *record) {
  struct attempt *attempt =
      begin(attempts, record, ROLE_CLIENT, CM_ADDR_BOUND,
            record->number ? place_of(attempts, record)
                           : (struct place){NULL, PORT_ANY});
  if (attempt) {
    attempt->status = record->status;
    attempt_enter(attempts, attempt, UNTOLD, record->time);
  }
  return attempt;
}

/* Two failures have no record but the ID's end: a request that fits no device,
 * and a peer with no route at all. A client's ID then has no number, unless its
 * thread has just bound it. */
static struct attempt *begin_at_end(struct attempts *attempts,
                                    const struct record *record) {
  struct record before = take_prelude(attempts, record->thread).record;

  if (before.tracepoint == CM_REQ_HANDLER && !record->number &&
      before.local.port == record->local.port) {
    struct attempt *attempt =
        before.event == CONNECTION_REQUEST
            ? begin(attempts, record, ROLE_SERVER, CM_CONNECT,
                    (struct place){NULL, PORT_ANY})
            : NULL;
    if (attempt)
      attempt_fail(attempts, attempt, record->time, REASON_DECLINED);
    return attempt;
  }
  bool was_just_bound =
      before.tracepoint == CM_ID_ATTACH &&
      address_equal(&before.local.address, &record->local.address);
  return !record->number || was_just_bound ? begin_unresolved(attempts, record)
                                           : NULL;
}

static void take_record(struct attempts *attempts,
                        const struct record *record) {
  bool is_event = record->tracepoint == CM_EVENT_HANDLER;

  if (record->tracepoint == CM_ID_ATTACH) {
    take_attachment(attempts, record);
  } else if (record->tracepoint == CM_REQ_HANDLER) {
    note_prelude(attempts, record, NULL);
  } else if (address_is_wildcard(&record->remote.address)) {
    return; /* a listener, or an ID that is only bound */
  } else if (is_event && record->event == EVENT_CONNECT_REQUEST) {
    take_request(attempts, record);
  } else if (is_event && record->event == EVENT_ADDR_ERROR) {
    begin_unresolved(attempts, record);
  } else if (is_event && record->event == EVENT_ADDR_RESOLVED) {
    begin(attempts, record, ROLE_CLIENT, CM_ADDR_RESOLVED,
          place_of(attempts, record));
  } else {
    struct key key = key_of(record->number, &record->local, &record->remote);
    struct attempt *attempt = map_find(&attempts->all, &key, sizeof key);
    if (!attempt && record->tracepoint == CM_ID_DESTROY)
      attempt = begin_at_end(attempts, record);
    if (attempt)
      attempt_take_step(attempts, attempt, record);
  }
}

/* An ID that is still there can be asked for, unless its address was not
 * resolved. That outcome waits a moment for the ID's end to show its owner. */
static void find_owners_of_new(struct attempts *attempts, nanoseconds now) {
  struct attempt *attempt = attempts->first_new;

  attempts->first_new = NULL;
  for (; attempt; attempt = map_next(&attempts->all, attempt)) {
    if (attempt->phase != OVER)
      attempt_ask_kernel(attempts, attempt);
    if (attempt->phase != UNTOLD)
      continue;
    if (attempt->since + LONGEST_WAIT_FOR_OWNER <= now)
      attempt_fail(attempts, attempt, attempt->since, REASON_UNRESOLVED);
    else if (!attempts->first_new)
      attempts->first_new = attempt;
  }
}

void attempts_take(struct attempts *attempts, const struct records *records) {
  if (records->lost) {
    journal_lose(attempts->journal, records->lost);
    map_clear(&attempts->preludes);
    FOR_EACH_VALUE (struct attempt, attempt, &attempts->all)
      if (attempt->phase == OPEN || attempt->phase == PREPARING)
        attempt_enter(attempts, attempt,
                      attempt->phase == OPEN ? IN_DOUBT : OVER, 0);
  }
  for (size_t i = 0; i < records->count; i++)
    take_record(attempts, &records->items[i]);
  find_owners_of_new(attempts, records->until);
  programs_rest(attempts->lookup.programs, records->until);
  nldev_close(attempts->lookup.nldev); /* which would keep ib_core loaded */
}

static enum phase phase_of_listed(const struct tracked_id *tracked) {
  const struct cm_id *id = &tracked->id;

  if (id->port_space == SPACE_UDP || id->port_space == SPACE_IPOIB)
    return OVER;
  if (id->state == CM_CONNECT)
    return tracked->role == ROLE_SERVER && !id->qp_number ? OPEN : PRESUMED;
  return id->state >= CM_ADDR_RESOLVED && id->state <= CM_ROUTE_RESOLVED
             ? PREPARING
             : OVER;
}

void attempts_adopt(struct attempts *attempts, const struct device *device) {
  struct lookup *lookup = &attempts->lookup;
  struct traced_device *traced =
      lookup_device(lookup, device->info.name, clock_now());

  if (traced)
    traced->info = device->info;
  FOR_EACH (tracked, &device->ids) {
    const struct cm_id *id = &tracked->id;
    lookup_note_place(lookup, &id->local.address,
                      (struct place){traced, id->port});
    if (id->state == CM_LISTEN)
      lookup_note_owner(lookup, ROLE_SERVER, &id->local,
                        lookup_owner_of(lookup, id));
    struct attempt *attempt = id->remote.family == FAMILY_NONE
                                  ? NULL
                                  : follow(attempts, id, tracked->role);
    if (!attempt)
      continue;
    attempt->device = traced;
    attempt->was_asked_for = true;
    attempt_learn_owner(attempts, attempt, lookup_owner_of(lookup, id));
    attempt_enter(attempts, attempt, phase_of_listed(tracked), 0);
  }
}

void attempts_note_client(struct attempts *attempts,
                          const struct endpoint *server, const char *module) {
  lookup_note_owner(&attempts->lookup, ROLE_CLIENT, server,
                    (struct owner){.module = module, .is_kernel = true});
}

static bool was_unanswered(const struct attempts *attempts,
                           const struct cm_id *id) {
  struct key key = key_of(id->number, &id->local, &id->remote);
  const struct attempt *attempt = map_find(&attempts->all, &key, sizeof key);

  return attempt ? attempt_is_unanswered(attempt)
                 : map_find(&attempts->just_failed, &key, sizeof key) != NULL;
}

void attempts_end_read(struct attempts *attempts,
                       const struct reading *reading) {
  bool has_any = attempts->unanswered || map_count(&attempts->just_failed);

  FOR_EACH_DEVICE (device, reading)
    FOR_EACH (tracked, &device->ids)
      tracked->is_unanswered = has_any && tracked->id.state == CM_CONNECT &&
                               was_unanswered(attempts, &tracked->id);
  map_clear(&attempts->just_failed);
  FOR_EACH_VALUE (struct traced_device, device, &attempts->lookup.devices) {
    device->created_before = device->created;
    device->created = 0;
  }
}

uint32_t attempts_created(const struct attempts *attempts, const char *device) {
  const struct traced_device *traced =
      map_find(&attempts->lookup.devices, device, strlen(device));
  return traced ? traced->created_before : 0;
}
