/* The state of the kernel's RPC transports over RDMA, by server. */
#ifndef RDMA_CM_SESSIONS_RPC_H
#define RDMA_CM_SESSIONS_RPC_H

#include "rdma_cm/facts.h"

#include <glob.h>

struct server {
  struct address address;
  bool is_connected;
  bool is_connecting;
};

/* Zeroed, it is empty. */
struct servers {
  ARRAY(struct server) by_address;
  bool are_listed; /* since Linux 5.14 */
  /* Of the last listing. */
  glob_t folders;
  bool were_all_connected;
};

/* While every transport stays connected, this looks for new ones only if told
 * that there may be some. Gives 0 or a negative errno. */
int servers_update(struct servers *servers, bool may_be_new);
void servers_clear(struct servers *servers);

/* NULL if no transport leads there. */
const struct server *servers_find(const struct servers *servers,
                                  const struct address *address);

#endif
