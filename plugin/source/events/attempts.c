#include "attempts.h"

#include "small_pages.h"

#include <errno.h>

enum {
  WAYS = 16,
  ROWS = MAX_FOLLOWED_IDS / WAYS,
  MAX_DESTROYED = 4096,
  REJECT_NO_LISTENER = 8, /* IB_CM_REJ_INVALID_SERVICE_ID */
};

/* In the order in which they give way when a row is full. */
enum phase {
  UNSEEN, /* a free place; or an ID that is older than the tracing */
  CLOSED,
  CONNECTED,
  UNRESOLVED, /* unlike one that failed, it may try again */
  FAILED,
  OPEN,
};

struct attempt {
  uint64_t address;
  nanoseconds since; /* when the phase began, or 0 if that was not seen */
  uint32_t device_index;
  uint32_t number;
  uint32_t gaps; /* in the stream before it opened */
  unsigned serial : 24;
  unsigned phase : 8;
};

/* The table is a cache: an event says enough to be judged without it, save for
 * durations and repeats. An ID has its place in one row, chosen by its address.
 * As the kernel soon uses an address again, churn touches few pages. */
struct attempts {
  struct attempt rows[ROWS][WAYS];
  size_t unanswered;
  uint32_t gaps;
  uint64_t overflow;
  uint64_t destroyed[MAX_DESTROYED]; /* the latest unanswered ones */
  size_t destroyed_count;
};

struct attempts *attempts_new(void) {
  return in_small_pages(calloc(1, sizeof(struct attempts)),
                        sizeof(struct attempts));
}

void attempts_free(struct attempts *attempts) { free(attempts); }

void attempts_doubt(struct attempts *attempts) { attempts->gaps++; }

uint64_t attempts_take_overflow(struct attempts *attempts) {
  uint64_t overflow = attempts->overflow;
  attempts->overflow = 0;
  return overflow;
}

static uint64_t key_of(uint32_t device_index, uint32_t number) {
  return (uint64_t)device_index << 32 | number;
}

static bool is_unanswered(const struct attempt *attempt) {
  return attempt->phase == OPEN || attempt->phase == FAILED;
}

static bool gives_way_to(const struct attempt *a, const struct attempt *b) {
  return a->phase != b->phase ? a->phase < b->phase : a->since < b->since;
}

/* The place that has this address, or else the one that is best spared. */
static struct attempt *place_for(struct attempts *attempts, uint64_t address) {
  uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15) >> 32;
  struct attempt *row = attempts->rows[hash * ROWS >> 32];
  struct attempt *spare = row;

  for (struct attempt *place = row; place < row + WAYS; place++) {
    if (place->address == address)
      return place;
    if (gives_way_to(place, spare))
      spare = place;
  }
  return spare;
}

/* An attempt, the event that has come for it, and what is made of that. */
struct step {
  struct attempt attempt;
  bool is_in_doubt;
  const struct event *event;
  struct endings endings;
};

static void enter(struct step *step, enum phase phase) {
  step->attempt.phase = (uint8_t)phase;
  step->attempt.since = step->event->time;
}

static void conclude(struct step *step, enum outcome_kind kind,
                     enum failure_reason reason, enum phase next) {
  nanoseconds since = step->attempt.since;
  nanoseconds now = step->event->time;

  step->endings.items[step->endings.count++] = (struct ending){
      .duration = since && now > since ? now - since : 0,
      .has_duration = since != 0,
      .status = step->event->status,
      .kind = (uint8_t)kind,
      .reason = (uint8_t)reason,
  };
  enter(step, next);
}

static void establish(struct step *step) {
  conclude(step, OUTCOME_ESTABLISHED, 0, CONNECTED);
}

static void close_connection(struct step *step) {
  conclude(step, OUTCOME_CLOSED, 0, CLOSED);
}

static void fail(struct step *step, enum failure_reason reason) {
  conclude(step, OUTCOME_FAILED, reason, FAILED);
}

/* A client that disconnects at once can overtake its own last message of the
 * handshake, and then the server is never told that it was established. */
static void establish_and_close(struct step *step) {
  if (step->is_in_doubt)
    step->attempt.since = 0;
  establish(step);
  if (step->is_in_doubt)
    step->attempt.since = 0;
  close_connection(step);
}

static enum failure_reason reason_for(const struct event *event) {
  switch (event->type) {
  case EVENT_REJECTED:
    /* iWARP's drivers disagree on which errno means that nothing listens. */
    return event->status == REJECT_NO_LISTENER ? REASON_NO_LISTENER
                                               : REASON_REJECTED;
  case EVENT_UNREACHABLE:
    return REASON_UNREACHABLE;
  default:
    return event->status == -EHOSTUNREACH || event->status == -ENETUNREACH
               ? REASON_UNREACHABLE
               : REASON_ABANDONED;
  }
}

static void destroy_unseen(struct step *step) {
  const struct event *event = step->event;

  switch (event->state) {
  case CM_ADDR_BOUND:
    /* It has a peer, so it tried to resolve one. With no route at all, that
     * call fails at once and there is no event. */
    if (step->attempt.phase != UNRESOLVED)
      fail(step, REASON_UNRESOLVED);
    return;
  case CM_ADDR_QUERY:
  case CM_ROUTE_QUERY:
  case CM_ROUTE_RESOLVED:
    fail(step, REASON_ABANDONED);
    return;
  case CM_ADDR_RESOLVED: /* the usual way to ask which device leads to a peer */
  case CM_DISCONNECT:
    return;
  default:
    break;
  }
  if (event->is_server && !event->has_device)
    fail(step, REASON_DECLINED);
  else if (event->handshake == HANDSHAKE_WAITING)
    fail(step, REASON_ABANDONED);
  else if (event->handshake == HANDSHAKE_CONNECTED ||
           event->handshake == HANDSHAKE_UNKNOWN)
    close_connection(step);
}

static void destroy_open(struct step *step) {
  const struct event *event = step->event;

  if (event->handshake == HANDSHAKE_CONNECTED && event->state != CM_DISCONNECT)
    establish_and_close(step);
  else if (step->is_in_doubt && event->handshake != HANDSHAKE_WAITING)
    step->attempt.phase = UNSEEN;
  /* No tracepoint marks a refusal on iWARP, nor one that a listener's handler
   * makes by failing, as it does when its backlog is full. */
  else if (event->is_server && event->state == CM_CONNECT &&
           (event->is_iwarp || event->handshake == HANDSHAKE_NONE))
    fail(step, REASON_DECLINED);
  else
    fail(step, REASON_ABANDONED);
}

/* The attempt has no outcome yet, as far as is known. */
static void step_undecided(struct step *step) {
  const struct event *event = step->event;
  bool is_open = step->attempt.phase == OPEN;

  if (!is_open)
    step->attempt.since = 0;
  switch (event->type) {
  case EVENT_ADDR_ERROR:
  case EVENT_ROUTE_ERROR:
    conclude(step, OUTCOME_FAILED, REASON_UNRESOLVED, UNRESOLVED);
    break;
  case EVENT_CONNECT_RESPONSE: /* all that a client in user space is told */
  case EVENT_ESTABLISHED:
    establish(step);
    break;
  case EVENT_CONNECT_ERROR:
  case EVENT_UNREACHABLE:
  case EVENT_REJECTED:
    fail(step, reason_for(event));
    break;
  case EVENT_SEND_REJECT: /* a client's is followed by its cause */
    if (event->is_server && (is_open || event->handshake == HANDSHAKE_WAITING))
      fail(step, REASON_DECLINED);
    break;
  case EVENT_DISCONNECTED:
    if (!is_open || (event->is_iwarp && step->is_in_doubt)) {
      step->attempt.since = 0;
      close_connection(step);
    } else if (event->is_iwarp) {
      fail(step, REASON_ABANDONED);
    } else {
      establish_and_close(step);
    }
    break;
  case EVENT_DESTROY:
    (is_open ? destroy_open : destroy_unseen)(step);
    break;
  default:
    break;
  }
}

static void step_connected(struct step *step) {
  switch (step->event->type) {
  case EVENT_DESTROY:
    if (step->event->state != CM_DISCONNECT) /* or else its end was lost */
      close_connection(step);
    break;
  case EVENT_DISCONNECTED:
  /* These can follow a response, if the server gives up or a QP fails. */
  case EVENT_CONNECT_ERROR:
  case EVENT_UNREACHABLE:
  case EVENT_REJECTED:
    close_connection(step);
    break;
  default:
    break;
  }
}

static bool opens_attempt(const struct event *event) {
  return event->type == EVENT_SEND_REQUEST ||
         event->type == EVENT_CONNECT_REQUEST ||
         event->type == EVENT_ROUTE_RESOLVED;
}

static void store(struct attempts *attempts, struct attempt *place,
                  const struct attempt *attempt) {
  if (place->phase == OPEN && place->address != attempt->address &&
      place->gaps == attempts->gaps)
    attempts->overflow++;
  attempts->unanswered -= is_unanswered(place);
  attempts->unanswered += is_unanswered(attempt);
  *place = attempt->phase == UNSEEN ? (struct attempt){0} : *attempt;
}

struct endings attempts_judge(struct attempts *attempts,
                              const struct event *event) {
  struct attempt *place = place_for(attempts, event->address);
  struct step step = {
      .attempt = {.address = event->address,
                  .serial = event->serial & 0xffffff},
      .event = event,
  };

  if (place->address == event->address && place->serial == step.attempt.serial)
    step.attempt = *place;
  step.is_in_doubt = step.attempt.gaps != attempts->gaps;
  step.attempt.device_index = event->device_index;
  step.attempt.number = event->number;

  if (opens_attempt(event)) {
    enter(&step, OPEN);
    step.attempt.gaps = attempts->gaps;
  } else if (step.attempt.phase == CONNECTED) {
    step_connected(&step);
  } else if (step.attempt.phase != FAILED && step.attempt.phase != CLOSED) {
    step_undecided(&step);
  }

  if (event->type == EVENT_DESTROY) {
    if (step.attempt.phase == FAILED && event->has_device)
      attempts->destroyed[attempts->destroyed_count++ % MAX_DESTROYED] =
          key_of(event->device_index, event->number);
    step.attempt.phase = UNSEEN;
  }
  if (step.attempt.phase != UNSEEN || place->address == event->address)
    store(attempts, place, &step.attempt);
  return step.endings;
}

static int compare_keys(const void *a, const void *b) {
  return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

int attempts_list_unanswered(struct attempts *attempts, id_set *set) {
  size_t destroyed = attempts->destroyed_count < MAX_DESTROYED
                         ? attempts->destroyed_count
                         : MAX_DESTROYED;

  attempts->destroyed_count = 0;
  set->count = 0;
  if (array_reserve(set, destroyed + attempts->unanswered))
    return -ENOMEM;
  for (size_t i = 0; i < destroyed; i++)
    set->items[set->count++] = attempts->destroyed[i];

  size_t left = attempts->unanswered;
  for (size_t i = 0; left; i++) {
    const struct attempt *attempt = &attempts->rows[i / WAYS][i % WAYS];
    if (!is_unanswered(attempt))
      continue;
    left--;
    if (attempt->phase == FAILED || attempt->gaps == attempts->gaps)
      set->items[set->count++] = key_of(attempt->device_index, attempt->number);
  }
  array_sort(set, compare_keys);
  return 0;
}

bool id_set_has(const id_set *set, uint32_t device_index, uint32_t number) {
  uint64_t key = key_of(device_index, number);
  return set->count &&
         bsearch(&key, set->items, set->count, sizeof key, compare_keys);
}
