/* What a port's counts of CM messages say of the sessions on it. */
#include "tracker.h"

void exchange_add(struct exchange *exchange, const struct port *port) {
  exchange->is_incomplete |= !port || port->messages != KNOWN;
  if (port && port->messages == KNOWN)
    exchange->stray_requests -= (int64_t)port->new_clients;
  if (!port || !port->new_messages)
    return;

  const uint64_t *sent = port->new_messages->count[MESSAGES_SENT];
  const uint64_t *received = port->new_messages->count[MESSAGES_RECEIVED];
  exchange->stray_requests += (int64_t)sent[MESSAGE_REQ];
  exchange->requests += sent[MESSAGE_REQ];
  exchange->refusals += received[MESSAGE_REJ];
  exchange->acceptances += received[MESSAGE_REP];
  exchange->own_acceptances += sent[MESSAGE_REP];
  exchange->own_hang_ups += sent[MESSAGE_DREQ];
  exchange->peer_hang_ups += received[MESSAGE_DREQ];
  exchange->hang_ups_answered += received[MESSAGE_DREP];
}

/* NVMe can fail, try again and give up between two reads, and sysfs then shows
 * no more than after `nvme disconnect`. But in that, this host hangs up on each
 * of the session's IDs, the peer answers, and nobody tries again. */
bool exchange_shows_a_loss(const struct exchange *exchange, size_t ids,
                           bool has_other_retries) {
  if (!ids || exchange->is_incomplete)
    return false;
  if (exchange->own_hang_ups < ids)
    return exchange->peer_hang_ups > 0;
  if (!exchange->peer_hang_ups)
    return !exchange->hang_ups_answered;
  return exchange->stray_requests > 0 && !has_other_retries;
}
