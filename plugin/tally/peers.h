/* IDs grouped by remote address, in linear time. */
#ifndef RDMA_CM_TALLY_PEERS_H
#define RDMA_CM_TALLY_PEERS_H

#include "subjects.h"

struct peer_member {
  const struct tracked_id *tracked;
  struct subject *port;
  const struct peer_member *next; /* with the same address */
};

struct peer {
  const struct peer_member *first;
  size_t member_count;
};

/* Zeroed, it is empty. Its memory is reused from read to read. */
struct peer_groups {
  ARRAY(struct peer_member) members;
  ARRAY(struct peer) peers;
  ARRAY(uint32_t) slots; /* open addressing: an index of `peers`, plus 1 */
};

/* Fills `peers` from `members`. Gives 0 or -ENOMEM. */
int peers_group(struct peer_groups *groups);
void peers_clear(struct peer_groups *groups);

static inline const struct address *peer_address(const struct peer *peer) {
  return &peer->first->tracked->id.remote.address;
}

#endif
