/* One ID that is followed: its owner, its steps and its outcome. */
#ifndef RDMA_CM_EVENTS_ATTEMPT_H
#define RDMA_CM_EVENTS_ATTEMPT_H

#include "attempts.h"
#include "lookup.h"

enum phase {
  PREPARING, /* it has an address, and has sent no request */
  OPEN,
  FAILED,
  CONNECTED,
  PRESUMED, /* older than the tracing, and connected as far as is known */
  IN_DOUBT, /* its outcome may be among records that were lost */
  UNTOLD,   /* its address was not resolved: see find_owners_of_new */
  OVER,     /* until it sends a request, which a datagram ID never does */
};

/* A number is unique only on its device, which the addresses stand for. Ports
 * can change on iWARP, so one is used only where there may be no number. */
struct key {
  struct address local;
  struct address remote;
  uint32_t number;
  uint32_t local_port;
};

struct attempt {
  struct cm_id id;
  struct traced_device *device;
  struct owner owner;
  nanoseconds since; /* when the phase began, or 0 if that was not seen */
  int32_t status;
  uint32_t
      request_thread; /* that gave a server the request, until it replies */
  uint32_t listener;  /* its number, if `has_listener` */
  bool has_listener;
  bool was_asked_for;
  uint8_t phase;
  uint8_t role;
};

struct attempts {
  struct journal *journal;
  bool tells_closings;
  struct lookup lookup;
  struct map all;            /* by key, oldest first */
  struct attempt *first_new; /* it and later ones may need an owner */
  size_t unanswered;
  struct map just_failed; /* destroyed, but a listing may still have them */
  struct map preludes;    /* by thread */
};

static inline bool attempt_is_unanswered(const struct attempt *attempt) {
  return attempt->phase == OPEN || attempt->phase == FAILED;
}

void attempt_enter(struct attempts *attempts, struct attempt *attempt,
                   enum phase phase, nanoseconds time);
void attempt_forget(struct attempts *attempts, struct attempt *attempt);
void attempt_learn_owner(struct attempts *attempts, struct attempt *attempt,
                         struct owner owner);
void attempt_ask_kernel(struct attempts *attempts, struct attempt *attempt);
void attempt_fail(struct attempts *attempts, struct attempt *attempt,
                  nanoseconds time, enum failure_reason reason);
void attempt_open(struct attempts *attempts, struct attempt *attempt,
                  nanoseconds time);
void attempt_take_step(struct attempts *attempts, struct attempt *attempt,
                       const struct record *record);

#endif
