/* Holds many real RDMA CM IDs, steady or churning, until it is killed.
 *
 *   holdids [-c NAME] [-s STATE] [-p SPACE] [-P PORT] [-r USEC [-b SIZE] [-w]]
 *           ADDRESS COUNT
 *
 *   -c  the process name to take
 *   -s  bound (default), listen, resolved or routed
 *   -p  tcp (default), udp, ib or ipoib
 *   -P  the first local port; the IDs take consecutive ones
 *   -r  replace the oldest ID every USEC microseconds: 2000 is 500 a second
 *   -b  replace the oldest SIZE instead; all go before the first comes back
 *   -w  replace nothing until SIGUSR1 arrives
 *
 * It returns once all IDs exist, and prints the pid of the holder.
 */
#include "cm.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum state { BOUND, LISTEN, RESOLVED, ROUTED, STATES };

struct order {
  enum state state;
  enum rdma_port_space space;
  const char *address;
  int first_port; /* 0: the kernel chooses */
  int count;
  int period_usec; /* negative: no churn */
  int block;
  bool wait;
};

static enum state parse_state(const char *name) {
  static const char *const names[STATES] = {"bound", "listen", "resolved",
                                            "routed"};
  for (enum state state = BOUND; state < STATES; state++)
    if (strcmp(name, names[state]) == 0)
      return state;
  errx(2, "unknown state %s", name);
}

static struct order parse_order(int argc, char **argv) {
  struct order order = {.space = RDMA_PS_TCP, .period_usec = -1, .block = 1};

  for (int flag; (flag = getopt(argc, argv, "c:s:p:P:r:b:w")) != -1;) {
    switch (flag) {
    case 'c':
      TRY(prctl(PR_SET_NAME, optarg));
      break;
    case 's':
      order.state = parse_state(optarg);
      break;
    case 'p':
      order.space = parse_port_space(optarg);
      break;
    case 'P':
      order.first_port = parse_number(optarg, 0);
      break;
    case 'r':
      order.period_usec = parse_number(optarg, 0);
      break;
    case 'b':
      order.block = parse_number(optarg, 1);
      break;
    case 'w':
      order.wait = true;
      break;
    default:
      exit(2);
    }
  }
  if (argc - optind != 2)
    errx(2, "expected ADDRESS COUNT");
  order.address = argv[optind];
  order.count = parse_number(argv[optind + 1], 1);
  if (order.count % order.block)
    errx(2, "COUNT must be a multiple of SIZE");
  return order;
}

static struct rdma_cm_id *make_id(const struct order *order,
                                  struct rdma_event_channel *channel,
                                  int index) {
  int port = order->first_port ? order->first_port + index : 0;
  struct sockaddr_storage address =
      parse_address(order->address, port, order->space);
  struct rdma_cm_id *id;

  TRY(rdma_create_id(channel, &id, NULL, order->space));
  TRY(rdma_bind_addr(id, (struct sockaddr *)&address));
  if (order->state == LISTEN)
    TRY(rdma_listen(id, 16));
  if (order->state >= RESOLVED)
    resolve_address(id, &address);
  if (order->state == ROUTED)
    resolve_route(id);
  return id;
}

/* A timer counts the periods that passed during the work, so the rate holds
 * where a sleep after each replacement would fall short. */
static int start_timer(int period_usec) {
  struct timespec period = {period_usec / 1000000,
                            period_usec % 1000000 * 1000L};
  if (period_usec == 0)
    period.tv_nsec = 1000; /* zero would stop the timer */
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  TRY(timer < 0);
  TRY(timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL));
  return timer;
}

static _Noreturn void churn(const struct order *order,
                            struct rdma_event_channel *channel,
                            struct rdma_cm_id **ids) {
  int timer = start_timer(order->period_usec);
  uint64_t due = 0;

  for (int first = 0;; first = (first + order->block) % order->count, due--) {
    if (due == 0)
      TRY(read(timer, &due, sizeof due) < 0);
    for (int i = first; i < first + order->block; i++)
      TRY(rdma_destroy_id(ids[i]));
    for (int i = first; i < first + order->block; i++)
      ids[i] = make_id(order, channel, i);
  }
}

int main(int argc, char **argv) {
  struct order order = parse_order(argc, argv);
  sigset_t go;
  sigemptyset(&go);
  sigaddset(&go, SIGUSR1);
  TRY(sigprocmask(SIG_BLOCK, &go, NULL));

  /* The IDs are made in the child, so that the kernel names it as the owner. */
  int ready = detach();
  struct rdma_event_channel *channel = rdma_create_event_channel();
  TRY(!channel);
  struct rdma_cm_id **ids =
      calloc((size_t)order.count, sizeof(struct rdma_cm_id *));
  TRY(!ids);
  for (int i = 0; i < order.count; i++)
    ids[i] = make_id(&order, channel, i);
  report_ready(ready);

  if (order.period_usec < 0)
    hold();
  if (order.wait)
    sigwaitinfo(&go, NULL);
  churn(&order, channel, ids);
}
