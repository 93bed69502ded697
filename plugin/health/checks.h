/* One check for each kind of problem. A cause is checked before what it can
 * explain, and leaves its traces here. Each gives 0 or -ENOMEM. */
#ifndef RDMA_CM_HEALTH_CHECKS_H
#define RDMA_CM_HEALTH_CHECKS_H

#include "notices.h"

#include "rdma_cm/health.h"

#include <errno.h>
#include <inttypes.h>

struct stuck_ids;
struct measure;

struct health {
  const struct settings *settings;
  struct ledger ledger;
  struct allowance allowances[PROBLEM_KIND_COUNT];
  struct health_report report;

  struct map lost_devices;   /* by title */
  struct map streaks;        /* of failed attempts, by server or by port */
  bool sessions_blame_ports; /* an open page says that no port is active */

  /* For this read. */
  const struct observation *seen;
  const struct snapshot *snapshot;
  nanoseconds now;
  bool any_port_is_active;
  struct entry *any_link_problem;
  struct map down_servers;    /* of sessions that are down */
  struct map stalled_servers; /* whose requests wait, here or there */
  struct map explained_ports; /* whose refusals have a known cause */
  bool all_ports_are_explained;
  ARRAY(struct stuck_ids) stuck;  /* by service */
  ARRAY(struct measure) measures; /* by expectation */
};

int check_links(struct health *health); /* port_down and device_gone */
int check_sessions(struct health *health);
int find_stalled_servers(struct health *health);
int check_attempts(struct health *health);
int check_stuck_ids(struct health *health);
int check_expectations(struct health *health);

/* DEVICE/PORT */
void link_name(char name[SENTENCE_SIZE], const char *device, uint32_t port);

/* The problem of this port or its device, open or not, or NULL. `device` is
 * empty if it is not known. */
struct entry *link_problem(const struct health *health, const char *device,
                           uint32_t port);

/* The end that listens: a server's own, or a client's peer. */
static inline const struct endpoint *server_end(const struct cm_id *id,
                                                uint8_t role) {
  return role == ROLE_SERVER ? &id->local : &id->remote;
}

/* Whether it is part of a session that is down, or an attempt to restore one.
 */
bool is_of_a_down_session(const struct health *health, const struct cm_id *id,
                          uint8_t role);
bool is_stalled(const struct health *health, const struct endpoint *server);

/* Says that this port's refusals need no problem of their own. `device` is
 * empty if it could be any port. Gives 0 or -ENOMEM. */
int explain_refusals(struct health *health, const char *device, uint32_t port);

/* Whether it counts as a failed attempt. */
bool is_failure(const struct health *health, const struct outcome *outcome);

#endif
