/* Holds one RDMA CM ID, or one connection, in a state until it is killed.
 *
 *   holdstate [-p SPACE] [-n NAME] [-t|-T] [-d] STATE ADDRESS PORT
 *
 *   -p  tcp (default), udp, ib or ipoib
 *   -n  the name for the thread that makes the IDs
 *   -t  make them in a second thread, which stays
 *   -T  make them in a second thread, which exits
 *   -d  on SIGUSR1, fork and let the parent exit, as a daemon does
 *
 * STATE is idle, bound, listen, addr or route; request, which asks ADDRESS for
 * a connection and keeps the ID whatever the answer; or connect or disconnect,
 * which make a listener and both ends. SIGUSR1 then closes that listener.
 * ADDRESS is IPv4, IPv6, or ib:GID for AF_IB.
 *
 * It prints "ready STATE pid PID tid TID" once the state is reached.
 */
#include "cm.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum state {
  IDLE,
  BOUND,
  LISTEN,
  ADDR,
  ROUTE,
  REQUEST,
  CONNECT,
  DISCONNECT,
  STATES
};

static const char *const state_names[STATES] = {
    "idle",  "bound",   "listen",  "addr",
    "route", "request", "connect", "disconnect"};

struct scene {
  enum state state;
  enum rdma_port_space space;
  struct sockaddr_storage address;
  const char *name;
  enum { MAIN_THREAD, LASTING_THREAD, PASSING_THREAD } maker;
  bool orphan;
  struct rdma_cm_id *listener;
};

static enum state parse_state(const char *name) {
  for (enum state state = IDLE; state < STATES; state++)
    if (strcmp(name, state_names[state]) == 0)
      return state;
  errx(2, "unknown state %s", name);
}

static struct scene parse_scene(int argc, char **argv) {
  struct scene scene = {.space = RDMA_PS_TCP};

  for (int flag; (flag = getopt(argc, argv, "p:n:tTd")) != -1;) {
    if (flag == 'p')
      scene.space = parse_port_space(optarg);
    else if (flag == 'n')
      scene.name = optarg;
    else if (flag == 't')
      scene.maker = LASTING_THREAD;
    else if (flag == 'T')
      scene.maker = PASSING_THREAD;
    else if (flag == 'd')
      scene.orphan = true;
    else
      exit(2);
  }
  if (argc - optind != 3)
    errx(2, "expected STATE ADDRESS PORT");
  scene.state = parse_state(argv[optind]);
  scene.address = parse_address(argv[optind + 1],
                                parse_number(argv[optind + 2], 0), scene.space);
  return scene;
}

static struct rdma_cm_id *new_id(const struct scene *scene) {
  struct rdma_event_channel *channel = rdma_create_event_channel();
  struct rdma_cm_id *id;
  TRY(!channel);
  TRY(rdma_create_id(channel, &id, NULL, scene->space));
  return id;
}

static struct rdma_cm_id *expect(struct rdma_cm_id *id,
                                 enum rdma_cm_event_type wanted) {
  struct rdma_cm_id *subject = await_event(id->channel, wanted);
  if (!subject)
    exit(1);
  return subject;
}

static struct rdma_cm_id *make_server(struct scene *scene) {
  struct rdma_cm_id *id = new_id(scene);
  if (scene->state >= BOUND)
    TRY(rdma_bind_addr(id, (struct sockaddr *)&scene->address));
  if (scene->state >= LISTEN)
    TRY(rdma_listen(id, 8));
  return id;
}

static struct rdma_cm_id *make_client(struct scene *scene) {
  struct rdma_cm_id *id = new_id(scene);
  resolve_address(id, &scene->address);
  if (scene->state >= ROUTE)
    resolve_route(id);
  if (scene->state >= REQUEST) {
    add_qp(id);
    TRY(rdma_connect(id, NULL));
  }
  return id;
}

static void make_connection(struct scene *scene) {
  scene->listener = make_server(scene);
  struct rdma_cm_id *client = make_client(scene);
  struct rdma_cm_id *server =
      expect(scene->listener, RDMA_CM_EVENT_CONNECT_REQUEST);
  add_qp(server);
  TRY(rdma_accept(server, NULL));
  expect(client, RDMA_CM_EVENT_ESTABLISHED);
  expect(server, RDMA_CM_EVENT_ESTABLISHED);
  if (scene->state == DISCONNECT) {
    TRY(rdma_disconnect(client));
    expect(server, RDMA_CM_EVENT_DISCONNECTED);
    TRY(rdma_disconnect(server));
    expect(client, RDMA_CM_EVENT_DISCONNECTED);
  }
}

static void *make_scene(void *argument) {
  struct scene *scene = argument;
  struct rdma_cm_id *client = NULL;

  if (scene->name)
    TRY(prctl(PR_SET_NAME, scene->name));
  if (scene->state <= LISTEN)
    make_server(scene);
  else if (scene->state <= REQUEST)
    client = make_client(scene);
  else
    make_connection(scene);
  printf("ready %s pid %d tid %ld\n", state_names[scene->state], getpid(),
         syscall(SYS_gettid));
  TRY(fflush(stdout));

  /* librdmacm moves the QP on only when the answer is taken. */
  if (client && scene->state == REQUEST)
    await_event(client->channel, RDMA_CM_EVENT_ESTABLISHED);
  if (scene->maker == LASTING_THREAD)
    hold();
  return NULL;
}

int main(int argc, char **argv) {
  struct scene scene = parse_scene(argc, argv);
  sigset_t go_on;
  sigemptyset(&go_on);
  sigaddset(&go_on, SIGUSR1);
  TRY(sigprocmask(SIG_BLOCK, &go_on, NULL));

  if (scene.maker == MAIN_THREAD) {
    make_scene(&scene);
  } else {
    pthread_t thread;
    TRY(pthread_create(&thread, NULL, make_scene, &scene));
    TRY(pthread_join(thread, NULL));
  }

  while (sigwaitinfo(&go_on, NULL) != SIGUSR1)
    continue;
  if (scene.orphan && fork())
    _exit(0);
  if (scene.listener)
    TRY(rdma_destroy_id(scene.listener));
  hold();
}
