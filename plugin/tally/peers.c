#include "peers.h"

#include <errno.h>
#include <string.h>

static size_t hash(const struct address *address) {
  const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
  uint64_t halves[2];

  memcpy(halves, address->bytes, sizeof halves);
  uint64_t mixed = halves[0] * golden_ratio ^ halves[1];
  mixed = (mixed ^ mixed >> 32) * golden_ratio;
  return (size_t)(mixed >> 32);
}

static struct peer *find_or_add(struct peer_groups *groups,
                                const struct address *address) {
  size_t mask = groups->slots.count - 1;

  for (size_t i = hash(address) & mask;; i = (i + 1) & mask) {
    uint32_t *slot = &groups->slots.items[i];
    if (*slot == 0) {
      *slot = (uint32_t)groups->peers.count + 1;
      return array_append(&groups->peers);
    }
    struct peer *peer = &groups->peers.items[*slot - 1];
    if (address_equal(peer_address(peer), address))
      return peer;
  }
}

int peers_group(struct peer_groups *groups) {
  size_t slot_count = 2;
  while (slot_count < groups->members.count + groups->members.count / 2 + 1)
    slot_count *= 2;
  if (array_reserve(&groups->slots, slot_count))
    return -ENOMEM;
  memset(groups->slots.items, 0, slot_count * sizeof *groups->slots.items);
  groups->slots.count = slot_count;
  groups->peers.count = 0;

  for (size_t i = 0; i < groups->members.count; i++) {
    struct peer_member *member = &groups->members.items[i];
    struct peer *peer =
        find_or_add(groups, &member->tracked->id.remote.address);
    if (!peer)
      return -ENOMEM;
    member->next = peer->first;
    peer->first = member;
    peer->member_count++;
  }
  return 0;
}

void peers_clear(struct peer_groups *groups) {
  free(groups->members.items);
  free(groups->peers.items);
  free(groups->slots.items);
}
