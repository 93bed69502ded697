#include "rpc.h"

#include "../sysfs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define SWITCHES "/sys/kernel/sunrpc/xprt-switches"
#define CLIENTS "/sys/kernel/debug/sunrpc/rpc_clnt"

struct known_switch {
  enum { KIND_UNKNOWN, KIND_CLIENT, KIND_OTHER } kind;
  uint16_t port;
};

/* From lines like queue_len=3. Gives 0 if there is no such line. */
static uint64_t value_of(const char *text, const char *key) {
  const char *field = strstr(text, key);

  return field ? strtoull(field + strlen(key), NULL, 10) : 0;
}

enum { INFO_SIZE = 512 };

/* It is empty for a transport that is not connected. */
static int read_info(char text[INFO_SIZE], int folder, const char *name,
                     const char *file) {
  int status = sysfs_text(text, INFO_SIZE, folder, "%s/%s", name, file);
  if (status || *text == '<')
    *text = '\0';
  return status == -ENOTCONN || status == -ENODATA || status == -ENOENT
             ? 0
             : status;
}

/* An NFS server's back channels are listed too. Only they have slots set aside.
 */
static int add_info(const struct sysfs_list *entry, struct known_switch *known,
                    struct rpc_transport *transport) {
  char info[INFO_SIZE];

  int status = read_info(info, entry->folder, entry->name, "xprt_info");
  transport->is_connected = *info;
  transport->wait = value_of(info, "pending_q_len=")    ? WAITS_FOR_SERVER
                    : value_of(info, "tasks_queuelen=") ? WAITS_PUT_OFF
                                                        : WAITS_UNSEEN;
  transport->last_used = value_of(info, "last_used=");
  if (*info && known->kind == KIND_UNKNOWN) {
    known->kind = value_of(info, "min_num_slots=") ? KIND_OTHER : KIND_CLIENT;
    known->port = (uint16_t)value_of(info, "dst_port=");
  }
  return status;
}

static int add_transport(const struct sysfs_list *entry,
                         struct known_switch *known, struct rpc_switch *found) {
  struct rpc_transport transport = {.inode = entry->inode, .state = RPC_IDLE};
  char state[256];

  int status = sysfs_text(transport.address, sizeof transport.address,
                          entry->folder, "%s/dstaddr", entry->name);
  if (status == 0)
    status = sysfs_text(state, sizeof state, entry->folder, "%s/xprt_state",
                        entry->name);
  /* One that is being destroyed says nothing, or <closed>. */
  if (status || transport.address[0] == '<')
    return status == -ENODATA ? 0 : status;

  /* The kernel takes further addresses offline when it sets up a new session
   * with the server, and leaves them so if they do not answer. */
  if (strstr(state, "OFFLINE"))
    transport.state = strstr(state, "CONNECTED") ? RPC_OFFLINE : RPC_GIVEN_UP;
  else if (strstr(state, "CONNECTED"))
    transport.state = RPC_CONNECTED;
  else if (strstr(state, "CONNECTING"))
    transport.state = RPC_CONNECTING;
  snprintf(transport.name, sizeof transport.name, "%.31s", entry->name);
  if (transport.state == RPC_CONNECTED)
    status = add_info(entry, known, &transport);
  array_push(&found->transports, transport);
  return status;
}

static int by_age(const void *a, const void *b) {
  return COMPARE(((const struct rpc_transport *)a)->inode,
                 ((const struct rpc_transport *)b)->inode);
}

static int read_switch(struct rpc *rpc, const struct sysfs_list *entry,
                       rpc_handler *handle, void *context) {
  struct rpc_switch *found = &rpc->current;
  struct sysfs_list list;
  bool has_others = false;

  struct known_switch *known = map_get(&rpc->switches, &entry->inode,
                                       sizeof entry->inode, sizeof *known);
  if (!known || known->kind == KIND_OTHER)
    return 0;

  sysfs_list_open(&list, entry->folder, "%s", entry->name);
  found->folder = list.folder;
  found->transports.count = 0;
  while (sysfs_list_next(&list)) {
    const char *protocol = strrchr(list.name, '-'); /* xprt-3-rdma */
    if (protocol && strcmp(protocol, "-rdma") == 0)
      sysfs_list_note(&list, add_transport(&list, known, found));
    else if (protocol)
      has_others = true;
  }
  if (list.status == 0 && found->transports.count) {
    array_sort(&found->transports, by_age);
    found->address = found->transports.items[0].address;
    found->port = known->port;
    if (known->kind != KIND_OTHER)
      sysfs_list_note(&list, handle(found, context));
  } else if (list.status == 0 && has_others) {
    known->kind = KIND_OTHER;
  }
  return sysfs_list_close(&list);
}

int rpc_for_each_switch(struct rpc *rpc, rpc_handler *handle, void *context) {
  struct sysfs_list switches;

  sysfs_list_open(&switches, AT_FDCWD, SWITCHES);
  while (sysfs_list_next(&switches))
    sysfs_list_note(&switches, read_switch(rpc, &switches, handle, context));
  map_sweep(&rpc->switches);
  return sysfs_list_close(&switches);
}

void rpc_clear(struct rpc *rpc) {
  map_clear(&rpc->switches);
  free(rpc->current.transports.items);
}

static uint64_t count_served_requests(const struct rpc_switch *found) {
  char info[INFO_SIZE];
  uint64_t sum = 0;

  FOR_EACH (transport, &found->transports) {
    read_info(info, found->folder, transport->name, "xprt_info");
    sum += value_of(info, "tasks_queuelen=");
  }
  return sum;
}

/* A transport that was refused sleeps for seconds, in the state of an idle one.
 * Only the requests that wait for it tell the two apart. They are those of the
 * switch that no connected transport has. Under load the counts can agree by
 * chance, so they must agree twice. */
static int find_waiting_requests(const struct rpc_switch *found,
                                 bool *are_waiting) {
  char info[INFO_SIZE];

  int status = read_info(info, found->folder, ".", "xprt_switch_info");
  uint64_t all = value_of(info, "queue_len=");
  for (int i = 0; i < 2 && all > 0 && !*are_waiting; i++)
    *are_waiting = count_served_requests(found) != all;
  return status;
}

/* One connected transport is enough, since each reconnects now and then. */
static enum rpc_state state_of(const struct rpc_switch *found,
                               const char *address) {
  enum rpc_state state = RPC_UNSEEN;

  FOR_EACH (transport, &found->transports) {
    if (strcmp(transport->address, address) != 0)
      continue;
    if (transport->state == RPC_CONNECTED)
      return RPC_CONNECTED;
    if (transport->state > state)
      state = transport->state;
  }
  return state;
}

/* A read of xprt_switch_info holds the switch for a moment, and would hang if
 * its last user let go just then. So it is read only if nothing else tells. */
int rpc_judge(struct rpc_switch *found) {
  bool is_any_idle = false;
  bool are_waiting = false;

  FOR_EACH (transport, &found->transports) {
    transport->state = state_of(found, transport->address);
    is_any_idle |= transport->state == RPC_IDLE;
  }
  int status = is_any_idle ? find_waiting_requests(found, &are_waiting) : 0;
  FOR_EACH (transport, &found->transports)
    if (are_waiting && transport->state == RPC_IDLE)
      transport->state = RPC_CONNECTING;
  return status;
}

/* A task that waits for a ticket does not wait for the server. */
static enum rpc_wait wait_in(const char *tasks) {
  if (strstr(tasks, "q:xprt_") || strstr(tasks, "Slot table"))
    return WAITS_FOR_SERVER;
  return strstr(tasks, "q:delayq") ? WAITS_PUT_OFF : WAITS_UNSEEN;
}

/* Each mount has a client of its own, whose tasks are listed from the oldest.
 * The list is locked while it is read, so little of it is. */
enum rpc_wait rpc_wait_of_mount(dev_t device) {
  char path[64];
  char link[128] = "";
  char task[256];

  snprintf(path, sizeof path, "/sys/fs/nfs/0:%u/nfs_client", minor(device));
  const char *client = readlinkat(AT_FDCWD, path, link, sizeof link - 1) < 0
                           ? NULL
                           : strrchr(link, '-'); /* ../rpc-clients/clnt-12 */
  if (!client || sysfs_text(task, sizeof task, AT_FDCWD, CLIENTS "/%lx/tasks",
                            strtoul(client + 1, NULL, 10)))
    return WAITS_UNSEEN;
  *strchrnul(task, '\n') = '\0';
  return wait_in(task);
}

enum rpc_wait rpc_wait_of_server(const char *address, uint16_t port) {
  char wanted[RPC_ADDRESS_SIZE + 32];
  char text[4096];
  struct sysfs_list clients;
  enum rpc_wait wait = WAITS_UNSEEN;

  snprintf(wanted, sizeof wanted, "addr:  %s\nport:  %u\n", address, port);
  sysfs_list_open(&clients, AT_FDCWD, CLIENTS);
  while (wait != WAITS_FOR_SERVER && sysfs_list_next(&clients))
    if (!sysfs_text(text, sizeof text, clients.folder, "%s/xprt/info",
                    clients.name) &&
        strstr(text, wanted) &&
        !sysfs_text(text, sizeof text, clients.folder, "%s/tasks",
                    clients.name) &&
        wait_in(text) > wait)
      wait = wait_in(text);
  sysfs_list_close(&clients);
  return wait;
}
