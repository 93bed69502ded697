/* Makes connections one after another, as fast as it can.
 *
 *   dial NAME MANNER ADDRESS PORT COUNT
 *
 * MANNER is one of:
 *   whole     listens there itself, and gives both ends a QP
 *   bare      likewise with no QP, which leaves only the handshake
 *   refused   does not listen, and expects each request to be refused
 *   unrouted  expects to find no route, which is the fastest way to fail
 *
 * NAME is the process name to take. The IDs belong to a second thread, which
 * has another name. It prints how many seconds the attempts took.
 */
#include "cm.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

struct plan {
  struct sockaddr_storage address;
  int count;
  bool listens;
  bool has_qps;
  bool has_route;
  struct rdma_event_channel *clients;
  struct rdma_event_channel *servers;
};

static struct rdma_cm_id *expect(struct rdma_event_channel *channel,
                                 enum rdma_cm_event_type type) {
  struct rdma_cm_id *id = await_event(channel, type);
  if (!id)
    exit(1);
  return id;
}

/* With no QP, each request still needs a QP number that is not in use. */
static struct rdma_conn_param prepare(const struct plan *plan,
                                      struct rdma_cm_id *id) {
  static uint32_t last_number;
  if (!last_number)
    last_number = (1 + (uint32_t)getpid() % 120) << 17;
  if (plan->has_qps)
    add_qp(id);
  return (struct rdma_conn_param){.qp_num = ++last_number};
}

static void destroy(struct rdma_cm_id *id) {
  if (id->qp)
    rdma_destroy_qp(id);
  TRY(rdma_destroy_id(id));
}

static void answer(const struct plan *plan, struct rdma_cm_id *client) {
  struct rdma_cm_id *server =
      expect(plan->servers, RDMA_CM_EVENT_CONNECT_REQUEST);
  struct rdma_conn_param parameters = prepare(plan, server);

  TRY(rdma_accept(server, &parameters));
  expect(plan->clients, plan->has_qps ? RDMA_CM_EVENT_ESTABLISHED
                                      : RDMA_CM_EVENT_CONNECT_RESPONSE);
  TRY(!plan->has_qps && rdma_establish(client));
  expect(plan->servers, RDMA_CM_EVENT_ESTABLISHED);
  TRY(rdma_disconnect(client));
  expect(plan->servers, RDMA_CM_EVENT_DISCONNECTED);
  destroy(server);
  expect(plan->clients, RDMA_CM_EVENT_DISCONNECTED);
}

static void dial_once(struct plan *plan) {
  struct rdma_cm_id *client;

  TRY(rdma_create_id(plan->clients, &client, NULL, RDMA_PS_TCP));
  if (!plan->has_route) {
    TRY(!rdma_resolve_addr(client, NULL, (struct sockaddr *)&plan->address, 1));
    destroy(client);
    return;
  }
  resolve_address(client, &plan->address);
  resolve_route(client);
  struct rdma_conn_param parameters = prepare(plan, client);
  TRY(rdma_connect(client, &parameters));
  if (plan->listens)
    answer(plan, client);
  else
    expect(plan->clients, RDMA_CM_EVENT_REJECTED);
  destroy(client);
}

static double seconds_now(void) {
  struct timespec now;
  TRY(clock_gettime(CLOCK_MONOTONIC, &now));
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *dial(void *argument) {
  struct plan *plan = argument;
  struct rdma_cm_id *keeper; /* stops librdmacm closing the device each time */

  TRY(prctl(PR_SET_NAME, "dialler"));
  TRY(!(plan->clients = rdma_create_event_channel()));
  TRY(!(plan->servers = rdma_create_event_channel()));
  TRY(rdma_create_id(plan->servers, &keeper, NULL, RDMA_PS_TCP));
  if (plan->listens) {
    TRY(rdma_bind_addr(keeper, (struct sockaddr *)&plan->address));
    TRY(rdma_listen(keeper, 1));
  } else if (plan->has_route) {
    resolve_address(keeper, &plan->address);
  }

  double start = seconds_now();
  for (int i = 0; i < plan->count; i++)
    dial_once(plan);
  printf("%f\n", seconds_now() - start);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 6)
    errx(2, "expected NAME MANNER ADDRESS PORT COUNT");
  struct plan plan = {
      .address = parse_address(argv[3], parse_number(argv[4], 1), RDMA_PS_TCP),
      .count = parse_number(argv[5], 1),
      .has_qps = strcmp(argv[2], "whole") == 0,
      .has_route = strcmp(argv[2], "unrouted") != 0,
  };
  plan.listens = plan.has_qps || strcmp(argv[2], "bare") == 0;
  if (!plan.listens && plan.has_route && strcmp(argv[2], "refused") != 0)
    errx(2, "unknown manner %s", argv[2]);

  pthread_t thread;
  TRY(prctl(PR_SET_NAME, argv[1]));
  TRY(pthread_create(&thread, NULL, dial, &plan));
  TRY(pthread_join(thread, NULL));
  return 0;
}
