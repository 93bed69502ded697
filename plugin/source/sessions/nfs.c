/* NFS mounts. A mount names its server, and the state is that of the RPC
 * transports to that address. */
#include "consumer.h"
#include "rpc.h"

#include <limits.h>
#include <mntent.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

enum { NFS_PORT = 2049, NFS_RDMA_PORT = 20049 };

/* A host with containers can have thousands of mounts. So their table is opened
 * only once rpcrdma is there, and read only when the kernel says that it has
 * changed. */
struct nfs {
  FILE *mounts;
  bool has_current_mounts;
  struct servers servers;
};

/* Copies the value of an option, or nothing. */
static void option_value(const struct mntent *mount, const char *name,
                         char value[ADDRESS_TEXT_SIZE]) {
  const char *option = hasmntopt(mount, name);
  const char *text = option ? option + strlen(name) : "";

  text += *text == '=';
  snprintf(value, ADDRESS_TEXT_SIZE, "%.*s", (int)strcspn(text, ","), text);
}

static bool is_over_rdma(const struct mntent *mount) {
  char protocol[ADDRESS_TEXT_SIZE];

  if (strcmp(mount->mnt_type, "nfs") != 0 &&
      strcmp(mount->mnt_type, "nfs4") != 0)
    return false;
  option_value(mount, "proto", protocol);
  return strcmp(protocol, "rdma") == 0 || strcmp(protocol, "rdma6") == 0;
}

static struct endpoint server_of(const struct mntent *mount) {
  char text[ADDRESS_TEXT_SIZE];

  option_value(mount, "addr", text);
  struct endpoint server = endpoint_from_text(text);
  option_value(mount, "port", text);
  server.port = (uint16_t)strtoul(text, NULL, 10);
  /* Version 4 leaves out the port of plain NFS. */
  if (!*text && strcmp(mount->mnt_type, "nfs4") == 0)
    server.port = NFS_PORT;
  if (server.port == 0)
    server.port = NFS_RDMA_PORT;
  return server;
}

/* A server's own back channels are listed as transports too, so one that is
 * connected says less than one that is trying to be. */
static void set_state(struct session *session, const struct servers *servers) {
  const struct server *server = servers_find(servers, &session->remote.address);
  const char *state = servers->are_listed ? "idle" : "unknown";

  session->status = SESSION_IDLE;
  if (server && server->is_connecting) {
    session->status = SESSION_DOWN;
    state = "CONNECTING";
  } else if (server && server->is_connected) {
    session->status = SESSION_UP;
    state = "CONNECTED";
  }
  snprintf(session->state, sizeof session->state, "%s", state);
}

static int read_mounts(FILE *mounts, struct records *records) {
  char line[3 * PATH_MAX];
  struct mntent mount;

  FOR_EACH_VALUE (struct record, record, &records->by_name)
    record->is_mounted = false;
  rewind(mounts);
  while (getmntent_r(mounts, &mount, line, sizeof line)) {
    if (!is_over_rdma(&mount))
      continue;
    struct record *record = records_get(records, mount.mnt_dir);
    if (!record)
      return -ENOMEM;
    record->is_described = record->is_mounted = true;
    snprintf(record->target, TARGET_SIZE, "%s", mount.mnt_fsname);
    record->session.remote = server_of(&mount);
  }
  return ferror(mounts) ? -EIO : 0;
}

static int open_mounts(struct records *records) {
  if (access("/sys/module/rpcrdma", F_OK) &&
      access("/proc/sys/sunrpc/rdma_slot_table_entries", F_OK))
    return errno == ENOENT ? 0 : -errno;

  struct nfs *nfs = calloc(1, sizeof *nfs);
  if (!nfs)
    return -ENOMEM;
  nfs->mounts = setmntent("/proc/self/mounts", "re");
  if (nfs->mounts) {
    records->own = nfs;
    return 0;
  }
  int status = -errno;
  free(nfs);
  return status;
}

static int list(const struct consumer *consumer, struct records *records) {
  int status = records->own ? 0 : open_mounts(records);
  struct nfs *nfs = records->own;

  (void)consumer;
  if (!nfs)
    return status;
  bool has_changed =
      poll(&(struct pollfd){fileno(nfs->mounts), POLLPRI, 0}, 1, 0) != 0 ||
      !nfs->has_current_mounts;
  if (has_changed)
    status = read_mounts(nfs->mounts, records);
  nfs->has_current_mounts = status == 0;
  if (status == 0 && map_count(&records->by_name))
    status = servers_update(&nfs->servers, has_changed);

  FOR_EACH_VALUE (struct record, record, &records->by_name)
    if (status == 0 && record->is_mounted)
      set_state(&records_get(records, map_key(record))->session, &nfs->servers);
  return status;
}

static void free_own(void *own) {
  struct nfs *nfs = own;

  endmntent(nfs->mounts);
  servers_clear(&nfs->servers);
  free(nfs);
}

const struct consumer nfs_consumer = {
    .title = "NFS",
    .module = "rpcrdma",
    .list = list,
    .free_own = free_own,
};
