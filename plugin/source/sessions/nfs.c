/* NFS mounts. A mount names its server, and the state is that of the RPC
 * transports to that address. */
#include "consumer.h"

#include <glob.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

#define SWITCHES "/sys/kernel/sunrpc/xprt-switches"
#define QUEUE_LENGTH "queue_len="

enum { NFS_PORT = 2049, NFS_RDMA_PORT = 20049 };

struct server {
  struct address address;
  bool is_connected;
  bool is_connecting;
};

struct servers {
  ARRAY(struct server) by_address;
  bool are_listed; /* since Linux 5.14 */
};

static int by_address(const void *address, const void *server) {
  return memcmp(address, &((const struct server *)server)->address,
                sizeof(struct address));
}

static struct server *find_server(const struct servers *servers,
                                  const struct address *address,
                                  size_t *place) {
  *place = array_lower_bound(&servers->by_address, address, by_address);
  return *place < servers->by_address.count &&
                 by_address(address, &servers->by_address.items[*place]) == 0
             ? &servers->by_address.items[*place]
             : NULL;
}

/* The transports of one switch share their mounts' requests, as with nconnect.
 */
struct transports {
  struct address address;
  bool is_any_connected;
};

static int add_transport(struct servers *servers, const char *folder,
                         struct transports *siblings) {
  char text[256];
  size_t place;

  int status = sysfs_text(text, sizeof text, AT_FDCWD, "%s/dstaddr", folder);
  if (status)
    return status;
  const struct address address = endpoint_from_text(text).address;
  status = sysfs_text(text, sizeof text, AT_FDCWD, "%s/xprt_state", folder);
  if (status)
    return status;

  struct server *server = find_server(servers, &address, &place);
  if (!server)
    server = array_insert(&servers->by_address, place);
  if (!server)
    return -ENOMEM;
  server->address = siblings->address = address;
  if (strstr(text, "CONNECTED"))
    server->is_connected = siblings->is_any_connected = true;
  else if (strstr(text, "CONNECTING"))
    server->is_connecting = true;
  return 0;
}

/* A transport that was refused sleeps for seconds, in the state of an idle one.
 * Only the requests that wait for it tell the two apart. */
static int note_waiting_requests(struct servers *servers, const char *folder,
                                 const struct address *address) {
  char text[256];
  size_t place;

  int status =
      sysfs_text(text, sizeof text, AT_FDCWD, "%s/../xprt_switch_info", folder);
  if (status)
    return status;
  const char *queue = strstr(text, QUEUE_LENGTH);
  struct server *server = find_server(servers, address, &place);
  if (server && queue && strtol(queue + strlen(QUEUE_LENGTH), NULL, 10) > 0)
    server->is_connecting = true;
  return 0;
}

static bool share_a_switch(const char *a, const char *b) {
  return b && strncmp(a, b, (size_t)(strrchr(a, '/') + 1 - a)) == 0;
}

/* Those of one switch are next to each other in `folders`, which ends with
 * NULL. */
static int add_transports(struct servers *servers, char *const *folders) {
  struct transports siblings = {0};

  for (; *folders; folders++) {
    int status = add_transport(servers, *folders, &siblings);
    if (!share_a_switch(folders[0], folders[1])) {
      if (status == 0 && !siblings.is_any_connected)
        status = note_waiting_requests(servers, *folders, &siblings.address);
      siblings = (struct transports){0};
    }
    if (status && status != -ENOENT)
      return status;
  }
  return 0;
}

static int stop_unless_gone(const char *path, int error) {
  (void)path;
  return error != ENOENT;
}

static int list_servers(struct servers *servers) {
  glob_t folders;
  int status = 0;

  servers->are_listed = access(SWITCHES, F_OK) == 0;
  int result =
      glob(SWITCHES "/*/xprt-*-rdma", GLOB_NOSORT, stop_unless_gone, &folders);
  if (result == 0)
    status = add_transports(servers, folders.gl_pathv);
  else if (result != GLOB_NOMATCH)
    status = errno ? -errno : -EIO;
  globfree(&folders);
  return status;
}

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
  size_t place;
  const struct server *server =
      find_server(servers, &session->remote.address, &place);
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

static int list_mounts(const struct servers *servers, struct records *records) {
  char line[3 * PATH_MAX];
  struct mntent mount;
  int status = 0;

  FILE *mounts = setmntent("/proc/self/mounts", "re");
  if (!mounts)
    return -errno;
  while (status == 0 && getmntent_r(mounts, &mount, line, sizeof line)) {
    if (!is_over_rdma(&mount))
      continue;
    struct record *record = records_get(records, mount.mnt_dir);
    if (record) {
      record->is_described = true;
      snprintf(record->target, TARGET_SIZE, "%s", mount.mnt_fsname);
      record->session.remote = server_of(&mount);
      set_state(&record->session, servers);
    }
    status = record ? 0 : -ENOMEM;
  }
  if (ferror(mounts))
    status = -EIO;
  endmntent(mounts);
  return status;
}

static int list(const struct consumer *consumer, struct records *records) {
  struct servers servers = {0};

  (void)consumer;
  /* A host with containers can have thousands of mounts. */
  if (access("/sys/module/rpcrdma", F_OK) &&
      access("/proc/sys/sunrpc/rdma_slot_table_entries", F_OK))
    return errno == ENOENT ? 0 : -errno;

  int status = list_servers(&servers);
  if (status == 0)
    status = list_mounts(&servers, records);
  free(servers.by_address.items);
  return status;
}

const struct consumer nfs_consumer = {
    .title = "NFS",
    .module = "rpcrdma",
    .list = list,
};
