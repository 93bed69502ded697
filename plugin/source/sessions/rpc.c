#include "rpc.h"

#include "../sysfs.h"

#include <errno.h>
#include <unistd.h>

#define SWITCHES "/sys/kernel/sunrpc/xprt-switches"
#define QUEUE_LENGTH "queue_len="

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

const struct server *servers_find(const struct servers *servers,
                                  const struct address *address) {
  size_t place;
  return find_server(servers, address, &place);
}

/* Those of one switch share their mounts' requests, as with nconnect. */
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
  servers->were_all_connected &= strstr(text, "CONNECTED") != NULL;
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

void servers_clear(struct servers *servers) {
  free(servers->by_address.items);
  globfree(&servers->folders);
  *servers = (struct servers){0};
}

static int list_servers(struct servers *servers) {
  servers_clear(servers);
  servers->are_listed = access(SWITCHES, F_OK) == 0;
  int result = glob(SWITCHES "/*/xprt-*-rdma", GLOB_NOSORT, stop_unless_gone,
                    &servers->folders);
  if (result == GLOB_NOMATCH)
    return 0;
  if (result)
    return errno ? -errno : -EIO;

  servers->were_all_connected = true;
  int status = add_transports(servers, servers->folders.gl_pathv);
  servers->were_all_connected &= status == 0;
  return status;
}

static bool are_still_connected(const struct servers *servers) {
  char state[256];

  for (size_t i = 0; i < servers->folders.gl_pathc; i++)
    if (sysfs_text(state, sizeof state, AT_FDCWD, "%s/xprt_state",
                   servers->folders.gl_pathv[i]) ||
        !strstr(state, "CONNECTED"))
      return false;
  return true;
}

int servers_update(struct servers *servers, bool may_be_new) {
  return !may_be_new && servers->were_all_connected &&
                 are_still_connected(servers)
             ? 0
             : list_servers(servers);
}
