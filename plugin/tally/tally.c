/* Counts each ID under its subjects. */
#include "directory.h"
#include "peers.h"
#include "series.h"

#include <errno.h>

struct tally {
  struct directory directory;
  struct peer_groups groups;
  claim_list peer_claims;
};

struct tally *tally_new(const struct tally_options *options) {
  struct tally *tally = calloc(1, sizeof *tally);
  if (tally)
    tally->directory.options = options;
  return tally;
}

void tally_free(struct tally *tally) {
  if (!tally)
    return;
  directory_clear(&tally->directory);
  peers_clear(&tally->groups);
  free(tally->peer_claims.items);
  free(tally);
}

static void count_under(struct subject *subject,
                        const struct tracked_id *tracked, bool with_qps) {
  uint32_t *gauges = subject->read.gauges;

  gauges[GAUGE_TOTAL]++;
  gauges[GAUGE_STATES + tracked->id.state]++;
  gauges[GAUGE_SPACES + tracked->id.port_space]++;
  gauges[GAUGE_STUCK] += tracked->stuck;
  if (with_qps && tracked->id.state == CM_CONNECT)
    gauges[GAUGE_QP_STATES + tracked->qp_state]++;
}

static int count_id(struct tally *tally, const struct tracked_id *tracked,
                    struct subject *port) {
  const struct tally_options *options = tally->directory.options;
  struct subject *sums[MAX_SUMS];

  size_t count = directory_sums(&tally->directory, tracked, sums);
  if (count == 0)
    return -ENOMEM;
  for (size_t i = 0; i < count; i++)
    count_under(sums[i], tracked, options->report_qps);
  if (port)
    count_under(port, tracked, options->report_qps);
  sums[0]->opened += tracked->opened;
  sums[1]->opened += tracked->opened;

  if (tracked->id.remote.family == FAMILY_NONE ||
      (tracked->id.state != CM_CONNECT && options->max_peers == 0))
    return 0;
  struct peer_member *member = array_append(&tally->groups.members);
  if (!member)
    return -ENOMEM;
  *member = (struct peer_member){.tracked = tracked, .port = port};
  return 0;
}

static int count_device(struct tally *tally, const struct device *device) {
  struct directory *directory = &tally->directory;

  for (size_t i = 0; i < device->closed.count; i++) {
    struct subject *service =
        directory_service(directory, &device->closed.items[i]);
    if (!service)
      return -ENOMEM;
    service->closed++;
    directory->host->closed++;
  }
  if (device->reading == READING_GONE)
    return 0;

  int status = directory_open_device(directory, device);
  for (size_t i = 0; i < device->ids.count && status == 0; i++) {
    const struct tracked_id *tracked = &device->ids.items[i];
    status = count_id(tally, tracked,
                      directory_port(directory, device, tracked->id.port));
  }
  return status;
}

static int claim_peers(struct tally *tally) {
  struct cap cap = {SUBJECT_PEER, "peer", tally->directory.options->max_peers};
  claim_list *claims = &tally->peer_claims;

  if (array_reserve(claims, tally->groups.peers.count))
    return -ENOMEM;
  for (size_t i = 0; i < tally->groups.peers.count; i++) {
    const struct peer *peer = &tally->groups.peers.items[i];
    char address[ADDRESS_TEXT_SIZE];
    address_format(peer_address(peer), address);
    claims->items[claims->count++] = (struct claim){
        .name = name_of(cap.prefix, address), .ids = peer->member_count};
  }
  return settle_claims(&tally->directory.subjects, cap, claims);
}

/* Peers are taken one at a time, so a subject need remember only the last. */
static void count_peer_under(struct subject *subject, size_t peer_number) {
  if (subject && subject->read.last_peer != peer_number) {
    subject->read.last_peer = peer_number;
    subject->read.gauges[GAUGE_PEERS]++;
  }
}

static void count_peer(struct tally *tally, size_t index) {
  struct subject *own = index < tally->peer_claims.count
                            ? tally->peer_claims.items[index].subject
                            : NULL;

  for (const struct peer_member *member =
           tally->groups.peers.items[index].first;
       member; member = member->next) {
    struct subject *sums[MAX_SUMS];

    if (own)
      count_under(own, member->tracked, tally->directory.options->report_qps);
    if (member->tracked->id.state != CM_CONNECT)
      continue;
    size_t count = directory_sums(&tally->directory, member->tracked, sums);
    for (size_t i = 0; i < count; i++)
      count_peer_under(sums[i], index + 1);
    count_peer_under(member->port, index + 1);
    count_peer_under(own, index + 1);
  }
}

static int count_peers(struct tally *tally, bool has_sums) {
  tally->peer_claims.count = 0;
  if (peers_group(&tally->groups) ||
      (has_sums && tally->directory.options->max_peers && claim_peers(tally)))
    return -ENOMEM;
  for (size_t i = 0; i < tally->groups.peers.count; i++)
    count_peer(tally, i);
  return 0;
}

int tally_report(struct tally *tally, const struct snapshot *snapshot,
                 const rule_list *rules, nanoseconds now,
                 const struct value_sink *sink) {
  struct dispatch dispatch = {.sink = sink,
                              .now = now,
                              .forget_after =
                                  tally->directory.options->forget_after,
                              .has_sums = snapshot->complete,
                              .has_history = true};

  tally->groups.members.count = 0;
  int status = directory_begin_read(&tally->directory, snapshot, rules);
  for (size_t i = 0; i < snapshot->device_count && status == 0; i++) {
    const struct device *device = snapshot->devices[i];
    status = count_device(tally, device);
    dispatch.has_history &= device->has_history ||
                            device->reading == READING_MISSING ||
                            device->reading == READING_GONE;
  }
  if (status == 0)
    status = count_peers(tally, snapshot->complete);
  if (status == 0)
    send_subjects(&tally->directory.subjects, &dispatch);
  return status;
}
