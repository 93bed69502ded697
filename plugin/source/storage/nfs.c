/* NFS. Each address that a mount's transports lead to is a session, and so is
 * each address of a server that has no mount in sight. */
#include "mounts.h"

#include <limits.h>
#include <unistd.h>

struct nfs {
  struct mounts mounts;
  struct rpc rpc;
  /* Of one read. */
  struct records *records;
  struct map servers; /* a struct mount for each address in hex */
  bool has_servers;
};

static const struct {
  const char *word;
  enum session_status status;
} states[] = {
    [RPC_UNSEEN] = {"unknown", SESSION_IDLE},
    [RPC_GIVEN_UP] = {"OFFLINE", SESSION_DOWN},
    [RPC_OFFLINE] = {"OFFLINE", SESSION_IDLE},
    [RPC_IDLE] = {"idle", SESSION_IDLE},
    [RPC_SILENT] = {"NO_ANSWER", SESSION_DOWN},
    [RPC_CONNECTED] = {"CONNECTED", SESSION_UP},
    [RPC_CONNECTING] = {"CONNECTING", SESSION_DOWN},
    [RPC_DENYING] = {"DENIED", SESSION_UP},
};

static void add_session(struct records *records, const char *name,
                        const struct mount *mount,
                        const struct rpc_transport *transport) {
  char key[PATH_MAX + RPC_ADDRESS_SIZE];

  int length =
      snprintf(key, sizeof key, "%.4095s%c%s", name, '\0', transport->address);
  struct record *record = records_get(records, key, (size_t)length + 1);
  if (!record || array_reserve(&record->disks, 1))
    return;
  struct session *session = &record->session;
  bool is_first = session->status == SESSION_UNREADABLE;
  session->queues = (is_first ? 0 : session->queues) + (transport->inode != 0);
  if (!is_first && record->rank >= transport->state)
    return;

  record->rank = transport->state;
  record->is_described = true;
  record->path_name = strchr(map_key(record), '\0') + 1;
  memcpy(record->target, mount->export, TARGET_SIZE);
  session_set_remote(session, transport->address, mount->port);
  session->status = states[transport->state].status;
  snprintf(session->state, sizeof session->state, "%s",
           states[transport->state].word);
  record->disks.count = *name == '/'; /* only a mount is a volume */
  record->disks.items[0] = (struct disk){
      .status = transport->state == RPC_OFFLINE ? PATH_STANDBY : PATH_USABLE};
}

static void add_sessions(struct records *records, const char *name,
                         const struct mount *mount,
                         const struct rpc_switch *found) {
  FOR_EACH (transport, &found->transports)
    add_session(records, name, mount, transport);
}

/* The NFS client lists the servers that it has finished setting up, whatever
 * their transport: v4 c0000207 4e51   1 name */
static int read_servers(struct map *servers) {
  char line[512];

  FILE *table = fopen("/proc/self/net/nfsfs/servers", "re");
  if (!table)
    return errno == ENOENT ? 0 : -errno;
  while (fgets(line, sizeof line, table)) {
    struct mount fresh = {0};
    char address[40];
    char port[8];

    if (sscanf(line, "v%*s %39s %7s %*s %255s", address, port, fresh.export) <
        2)
      continue;
    fresh.port = (uint16_t)strtoul(port, NULL, 16);
    struct mount *server =
        map_get(servers, address, strlen(address), sizeof *server);
    if (server && server->port != NFS_RDMA_PORT)
      *server = fresh;
  }
  int status = ferror(table) ? -EIO : 0;
  fclose(table);
  return status;
}

static const struct mount *find_server(const struct map *servers,
                                       const char *text) {
  const struct endpoint server = endpoint_from_text(text);
  char hex[2 * ADDRESS_SIZE + 1];
  size_t length = 0;

  for (size_t i = server.family == FAMILY_IPV4 ? ADDRESS_SIZE - 4 : 0;
       i < ADDRESS_SIZE; i++, length += 2)
    snprintf(hex + length, 3, "%02x", server.address.bytes[i]);
  return map_find(servers, hex, length);
}

/* It is a pod's, or a pNFS data server's. A switch that the client does not
 * list is a back channel, or is just being set up or torn down. */
static int add_unmounted(struct nfs *nfs, struct rpc_switch *found) {
  const char *address = found->address;
  char name[sizeof "nfs:" + RPC_ADDRESS_SIZE];

  int status = nfs->has_servers ? 0 : read_servers(&nfs->servers);
  nfs->has_servers = true;
  const struct mount *server = find_server(&nfs->servers, address);
  if (status || !server)
    return status;
  snprintf(name, sizeof name, "nfs:%s", address);
  status = rpc_judge(found);
  if (status == 0)
    add_sessions(nfs->records, name, server, found);
  return status;
}

static int note_ports(struct rpc_switch *found, void *context) {
  struct nfs *nfs = context;

  FOR_EACH_VALUE (struct mount, mount, &nfs->mounts.by_folder)
    if (strcmp(mount->address, found->address) == 0) {
      mount->carriage.has_own_port |= found->port == mount->port;
      mount->carriage.has_unknown_port |= found->port == 0;
    }
  return 0;
}

/* A switch shows its port only while it is connected. From version 4.1, a mount
 * shares the switch of an earlier one of its server, whatever its own port. */
static bool carries(const struct rpc_switch *found, const struct mount *mount) {
  const struct carriage *carriage = &mount->carriage;

  if (strcmp(mount->address, found->address) != 0)
    return false;
  return found->port == mount->port ||
         (!carriage->has_own_port &&
          (!found->port || !carriage->has_unknown_port));
}

static void add_carriage(struct carriage *carriage,
                         const struct rpc_switch *found) {
  FOR_EACH (transport, &found->transports) {
    carriage->is_seen = true;
    carriage->is_connected |= transport->is_connected;
    carriage->is_closed |= !transport->is_connected;
    carriage->is_down |= transport->state == RPC_CONNECTING;
    if (transport->wait > carriage->wait)
      carriage->wait = transport->wait;
    carriage->last_used += transport->last_used;
  }
}

static int add_switch(struct rpc_switch *found, void *context) {
  struct nfs *nfs = context;
  bool is_mounted = false;

  FOR_EACH_VALUE (struct mount, mount, &nfs->mounts.by_folder) {
    if (!carries(found, mount))
      continue;
    int status = is_mounted ? 0 : rpc_judge(found);
    if (status)
      return status;
    add_sessions(nfs->records, map_key(mount), mount, found);
    add_carriage(&mount->carriage, found);
    is_mounted = true;
  }
  return is_mounted ? 0 : add_unmounted(nfs, found);
}

/* A mount is a session even if its transports cannot be seen, as from another
 * network namespace, or before Linux 5.14. */
static void add_unseen(struct nfs *nfs) {
  FOR_EACH_VALUE (struct mount, mount, &nfs->mounts.by_folder) {
    struct rpc_transport unseen = {.state = mount->io.inferred};
    memcpy(unseen.address, mount->address, sizeof unseen.address);
    add_session(nfs->records, map_key(mount), mount, &unseen);
  }
}

static int list(const struct consumer *consumer, struct records *records) {
  (void)consumer;
  if (!records->own && access("/sys/module/rpcrdma", F_OK) &&
      access("/proc/sys/sunrpc/rdma_slot_table_entries", F_OK))
    return errno == ENOENT ? 0 : -errno;
  if (!records->own)
    records->own = allocate(sizeof(struct nfs));
  struct nfs *nfs = records->own;
  if (!nfs)
    return 0;

  nfs->records = records;
  nfs->has_servers = false;
  mounts_update(&nfs->mounts, records->mount_table);
  FOR_EACH_VALUE (struct mount, mount, &nfs->mounts.by_folder)
    mount->carriage = (struct carriage){0};
  int status = nfs->mounts.has_mixed_ports
                   ? rpc_for_each_switch(&nfs->rpc, note_ports, nfs)
                   : 0;
  if (status == 0)
    status = rpc_for_each_switch(&nfs->rpc, add_switch, nfs);
  if (status == 0)
    status = nfs_io_follow(records->io, &nfs->mounts.by_folder);
  if (status == 0)
    add_unseen(nfs);
  map_clear(&nfs->servers);

  /* The switch that could not be read may be any session's. */
  FOR_EACH_VALUE (struct record, record, &records->by_name)
    if (status)
      record->session.status = SESSION_UNREADABLE;
  return status;
}

static void free_own(void *own) {
  struct nfs *nfs = own;

  mounts_clear(&nfs->mounts);
  rpc_clear(&nfs->rpc);
  free(nfs);
}

const struct consumer nfs_consumer = {
    .title = "NFS",
    .module = "rpcrdma",
    .list = list,
    .free_own = free_own,
};
