/* Large, sparse and fast-changing tables of IDs. It writes to the kernel's
 * device itself, since librdmacm is too slow for a storm under emulation.
 *
 *   makeids NAME spaced ADDRESS PORT COUNT GAP  holds COUNT IDs, with GAP
 *                                               numbers used up before each
 *   makeids NAME pool ADDRESS PORT COUNT USEC   holds COUNT IDs, and replaces
 *                                               the oldest every USEC
 *   makeids NAME burst ADDRESS PORT COUNT       makes and destroys COUNT IDs
 *   makeids NAME crowd ADDRESS PORT COUNT       COUNT processes, one ID each
 *   makeids NAME threads ADDRESS PORT COUNT     COUNT threads, one ID each
 *
 * NAME is the process name to take. The IDs are bound to ports from PORT
 * upwards. All but burst return once they are ready, and print the pid of the
 * process that stays. A crowd ends with that process.
 */
#include "cm.h"

#include <fcntl.h>
#include <pthread.h>
#include <rdma/rdma_cma_abi.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { THREAD_STACK_BYTES = 64 * 1024 };

struct order {
  const char *address;
  int first_port;
  int count;
  int extra; /* GAP or USEC */
};

static int open_device(void) {
  int device = open("/dev/infiniband/rdma_cm", O_RDWR);
  TRY(device < 0);
  return device;
}

/* A command's header is its code, the size of its body and that of its reply.
 */
#define SEND(device, command, code, reply_size)                                \
  do {                                                                         \
    (command).cmd = (code);                                                    \
    (command).in = sizeof(command) - sizeof(struct ucma_abi_cmd_hdr);          \
    (command).out = (reply_size);                                              \
    TRY(write(device, &(command), sizeof(command)) < 0);                       \
  } while (0)

/* What a bind needs, ready-made: parsing would slow a storm. */
static struct sockaddr_in6 first_address(const struct order *order) {
  struct sockaddr_storage any =
      parse_address(order->address, order->first_port, RDMA_PS_TCP);
  struct sockaddr_in6 address;
  memcpy(&address, &any, sizeof address);
  return address;
}

static uint32_t make_id(int device, struct sockaddr_in6 first, int index) {
  struct ucma_abi_create_id_resp made = {0};
  struct ucma_abi_create_id create = {.response = (uintptr_t)&made,
                                      .ps = RDMA_PS_TCP};
  SEND(device, create, UCMA_CMD_CREATE_ID, sizeof made);

  /* IPv4 has its port in the same place. */
  struct ucma_abi_bind_ip bind = {.addr = first, .id = made.id};
  bind.addr.sin6_port = htons((uint16_t)(ntohs(first.sin6_port) + index));
  SEND(device, bind, UCMA_CMD_BIND_IP, 0);
  return made.id;
}

static void destroy_id(int device, uint32_t id) {
  struct ucma_abi_destroy_id_resp reply;
  struct ucma_abi_destroy_id destroy = {.response = (uintptr_t)&reply,
                                        .id = id};
  SEND(device, destroy, UCMA_CMD_DESTROY_ID, sizeof reply);
}

static void spaced(const struct order *order) {
  int ready = detach(), device = open_device();
  struct sockaddr_in6 first = first_address(order);

  for (int i = 0; i < order->count; i++) {
    for (int gap = 0; gap < order->extra; gap++)
      destroy_id(device, make_id(device, first, i));
    make_id(device, first, i);
  }
  report_ready(ready);
  hold();
}

static void pool(const struct order *order) {
  int ready = detach(), device = open_device();
  struct sockaddr_in6 first = first_address(order);
  uint32_t *ids = calloc((size_t)order->count, sizeof *ids);
  TRY(!ids);

  for (int i = 0; i < order->count; i++)
    ids[i] = make_id(device, first, i);
  report_ready(ready);
  for (int i = 0;; i = (i + 1) % order->count) {
    destroy_id(device, ids[i]);
    ids[i] = make_id(device, first, i);
    if (order->extra)
      usleep((useconds_t)order->extra);
  }
}

static void burst(const struct order *order) {
  int device = open_device();
  struct sockaddr_in6 first = first_address(order);

  for (int i = 0; i < order->count; i++)
    destroy_id(device, make_id(device, first, 0));
}

static void crowd(const struct order *order) {
  int ready = detach();
  struct sockaddr_in6 first = first_address(order);

  for (int i = 0; i < order->count; i++) {
    int made[2];
    char byte;
    TRY(pipe(made));
    pid_t child = fork();
    TRY(child < 0);
    if (child == 0) {
      close(ready);
      TRY(prctl(PR_SET_PDEATHSIG, SIGKILL));
      make_id(open_device(), first, i);
      report_ready(made[1]);
      hold();
    }
    close(made[1]);
    TRY(read(made[0], &byte, 1) != 1);
    close(made[0]);
  }
  report_ready(ready);
  hold();
}

struct turn {
  int device;
  struct sockaddr_in6 first;
  int index;
  sem_t taken;
};

static void *take_turn(void *argument) {
  struct turn *turn = argument;
  make_id(turn->device, turn->first, turn->index);
  TRY(sem_post(&turn->taken));
  hold();
}

static void threads(const struct order *order) {
  int ready = detach();
  struct turn turn = {.device = open_device(), .first = first_address(order)};
  pthread_attr_t small_stack;
  TRY(sem_init(&turn.taken, 0, 0));
  TRY(pthread_attr_init(&small_stack));
  TRY(pthread_attr_setstacksize(&small_stack, THREAD_STACK_BYTES));

  for (; turn.index < order->count; turn.index++) {
    pthread_t thread;
    TRY(pthread_create(&thread, &small_stack, take_turn, &turn));
    TRY(sem_wait(&turn.taken));
  }
  report_ready(ready);
  hold();
}

static const struct mode {
  const char *name;
  void (*run)(const struct order *order);
  bool takes_extra;
} modes[] = {
    {"spaced", spaced, true},    {"pool", pool, true},
    {"burst", burst, false},     {"crowd", crowd, false},
    {"threads", threads, false},
};

static const struct mode *find_mode(const char *name) {
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
    if (strcmp(name, modes[i].name) == 0)
      return &modes[i];
  errx(2, "unknown mode %s", name);
}

int main(int argc, char **argv) {
  if (argc < 6)
    errx(2, "expected NAME MODE ADDRESS PORT COUNT");
  const struct mode *mode = find_mode(argv[2]);
  if (argc != 6 + mode->takes_extra)
    errx(2, "%s takes %s after COUNT", mode->name,
         mode->takes_extra ? "one number" : "nothing");

  TRY(prctl(PR_SET_NAME, argv[1]));
  mode->run(&(struct order){
      .address = argv[3],
      .first_port = parse_number(argv[4], 1),
      .count = parse_number(argv[5], 1),
      .extra = mode->takes_extra ? parse_number(argv[6], 0) : 0});
  return 0;
}
