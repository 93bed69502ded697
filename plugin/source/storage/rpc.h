/* The RPC client's transports over RDMA, which sysfs has since Linux 5.14. */
#ifndef RDMA_CM_SESSIONS_RPC_H
#define RDMA_CM_SESSIONS_RPC_H

#include "base/map.h"
#include "rdma_cm/facts.h"

#include <sys/types.h>

enum { RPC_ADDRESS_SIZE = 64 }; /* with room for a zone */

/* Of two switches that lead to one address, the later state counts. Only a
 * look at a mount shows that its server is silent, or denies it. */
enum rpc_state {
  RPC_UNSEEN,
  RPC_GIVEN_UP, /* offline, and not connected */
  RPC_OFFLINE,
  RPC_IDLE,
  RPC_SILENT,
  RPC_CONNECTED,
  RPC_CONNECTING,
  RPC_DENYING
};

/* What a request waits for. One that is put off was told to try again later. */
enum rpc_wait { WAITS_UNSEEN, WAITS_PUT_OFF, WAITS_FOR_SERVER };

struct rpc_transport {
  char name[32];
  char address[RPC_ADDRESS_SIZE];
  uint64_t inode;
  enum rpc_state state;
  bool is_connected;
  /* These are 0 unless it is connected. */
  enum rpc_wait wait;
  uint64_t last_used; /* changes whenever a request ends */
};

/* Transports that share the requests to one server. The oldest is first. */
struct rpc_switch {
  int folder;
  const char *address; /* by which mounts know that server */
  uint16_t port;       /* 0 until it has been seen connected */
  ARRAY(struct rpc_transport) transports;
};

/* Zeroed, it is empty. Functions that give an int give 0 or a negative errno.
 */
struct rpc {
  struct map switches; /* what does not change, by inode */
  struct rpc_switch current;
};

typedef int rpc_handler(struct rpc_switch *found, void *context);

int rpc_for_each_switch(struct rpc *rpc, rpc_handler *handle, void *context);
void rpc_clear(struct rpc *rpc);

/* Gives each transport the state of its address. Call it only for a switch that
 * is known to be in use. */
int rpc_judge(struct rpc_switch *found);

/* These ask debugfs. The first is for the oldest request of a mount, from Linux
 * 6.5. The second is for kernels that have no transports in sysfs. */
enum rpc_wait rpc_wait_of_mount(dev_t device);
enum rpc_wait rpc_wait_of_server(const char *address, uint16_t port);

#endif
