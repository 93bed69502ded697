/* Judges the requests of NFS mounts. A transport shows that a request waits,
 * and a mount's counters what has ended. */
#include "io.h"
#include "mounts.h"

enum {
  /* A server's grace period fails requests that the client then sends again. */
  GRACE_SECONDS = 120,
  /* See explains_a_wait. */
  BUSY_PERCENT = 2,
  SIGHTINGS = 6,
};

/* The sums of the mounts that share a transport. */
struct server {
  uint64_t change[NFS_COUNTS];
  bool is_gone;
  bool has_an_owned_wait; /* some mount has `has_own_wait` */
  bool has_an_owned_stall;
};

static void take_change(struct nfs_io *own, nanoseconds now) {
  for (int which = 0; which < NFS_COUNTS; which++) {
    uint64_t fresh = own->fresh.count[which];
    uint64_t last = own->last.count[which];

    own->change[which] =
        own->fresh.is_known && own->last.is_known && fresh > last ? fresh - last
                                                                  : 0;
  }
  if (own->change[NFS_RECONNECTS]) {
    own->reconnected_at = now;
    own->may_be_replaced = true;
  }
  if (own->change[NFS_INTRODUCTIONS])
    own->restarted_at = now;
}

static bool may_be_grace(nanoseconds began_at, nanoseconds now) {
  return began_at && now - began_at < GRACE_SECONDS * SECOND;
}

static struct server *server_of(struct map *servers,
                                const struct mount *mount) {
  char key[RPC_ADDRESS_SIZE + 8];
  int length = snprintf(key, sizeof key, "%s %u", mount->address, mount->port);

  return map_get(servers, key, (size_t)length, sizeof(struct server));
}

/* Before Linux 5.14 the counters must stand in for sysfs. A transport's idle
 * time is 0 while it is closed. More sends than receives can mean that a
 * request waits, but each retransmission and callback leaves such a gap for
 * ever. */
static void infer_carriage(struct mount *mount, nanoseconds now) {
  struct nfs_io *own = &mount->io;
  const struct mountstats *stats = &own->fresh;

  if (!own->last.is_known || own->change[NFS_SENDS] ||
      own->change[NFS_RECEIVES])
    own->quiet_since = now;
  bool is_alive = stats->idle_seconds || own->change[NFS_RECEIVES];
  if (is_alive || own->quiet_since == now)
    own->alive_at = now;
  mount->carriage.is_closed = now - own->alive_at >= 2 * SECOND;
  mount->carriage.is_connected = is_alive || (own->inferred == RPC_CONNECTED &&
                                              !mount->carriage.is_closed);
  if (stats->count[NFS_SENDS] > stats->count[NFS_RECEIVES])
    mount->carriage.wait = rpc_wait_of_server(mount->address, mount->port);
}

/* While writes hang, `df` and the like may still have their answers. Requests
 * that kept the transport busy for under a fiftieth of the time cannot explain
 * why one is found waiting at six reads in a row. */
static bool explains_a_wait(const uint64_t *change, nanoseconds interval) {
  return change[NFS_ANSWER_BYTES] &&
         change[NFS_MILLISECONDS] * (SECOND / 1000) * 100 >=
             interval * BUSY_PERCENT;
}

/* A transfer that is put off is counted as one that has failed. */
static bool has_true_answers(const uint64_t *change) {
  uint64_t failed = 0;

  for (int kind = 0; kind < TRANSFER_COUNT; kind++)
    failed += change[NFS_TRANSFER_ERRORS + kind];
  return change[NFS_SUCCESSES] + change[NFS_ERRORS] > failed;
}

/* From version 4.1, a request that hangs is sent again at its timeout, and the
 * server then puts it off for as long as the first is under way. A server that
 * has restarted does so too in its grace period, which is no new stall. */
static bool counts_as_a_wait(const struct nfs_io *own, enum rpc_wait wait,
                             nanoseconds now) {
  return wait == WAITS_FOR_SERVER ||
         (wait == WAITS_PUT_OFF && (own->result.state == IO_STALLED ||
                                    !may_be_grace(own->restarted_at, now)));
}

static bool has_own_wait(const struct mount *mount, nanoseconds now) {
  const struct nfs_io *own = &mount->io;

  return mount->carriage.wait &&
         !explains_a_wait(own->change, now - own->read_at) &&
         counts_as_a_wait(own, rpc_wait_of_mount(mount->device), now);
}

/* A request that is not known to be any mount's is taken for each one's.
 * Answers to mounts that are out of sight cannot be weighed, and so count. */
static bool follow_wait(struct nfs_io *own, const struct server *server,
                        bool is_waiting, nanoseconds now) {
  bool has_progress =
      !own->has_own_wait &&
      (explains_a_wait(server->change, now - own->read_at) ||
       own->change[NFS_RECEIVES] > server->change[NFS_ENDED] + 1);

  if (!is_waiting || has_progress || !own->waiting_since) {
    own->waiting_since = is_waiting ? now : 0;
    own->sightings = 1;
    own->had_answers = false;
    return false;
  }
  own->sightings++;
  own->had_answers |=
      has_true_answers(own->has_own_wait ? own->change : server->change);
  return now - own->waiting_since >= NFS_STALL_TIME &&
         (own->result.state == IO_STALLED || !own->had_answers ||
          own->sightings >= SIGHTINGS);
}

/* An odd error is the protocol's own, and the request is then sent again. */
static enum io_state judge_endings(struct nfs_io *own, nanoseconds now) {
  bool is_failing = false;
  bool is_proven = own->change[NFS_SUCCESSES] > 0;

  for (int kind = 0; kind < TRANSFER_COUNT; kind++) {
    uint64_t ended = own->change[NFS_TRANSFERS + kind];
    bool has_failed = 2 * own->change[NFS_TRANSFER_ERRORS + kind] > ended;
    if (ended)
      own->has_failed[kind] = has_failed;
    is_failing |= has_failed;
    is_proven &= !own->has_failed[kind];
  }
  if (is_failing)
    return may_be_grace(own->reconnected_at, now) ? IO_UNKNOWN : IO_FAILING;
  return is_proven ? IO_WORKING : IO_IDLE;
}

static void follow_mount(struct mount *mount, const struct server *server,
                         struct look *look, nanoseconds now) {
  struct nfs_io *own = &mount->io;
  const struct carriage *carriage = &mount->carriage;
  bool has_answers = own->change[NFS_ANSWER_BYTES] > 0;
  /* The client connects again after each refusal, which is no outage. */
  bool is_denying = look->damage == DAMAGE_DENIED && has_answers;

  look->is_postponed =
      carriage->is_down && !carriage->is_connected && !is_denying;
  own->is_beside_a_stall =
      server->has_an_owned_stall && !own->has_own_wait && !has_answers;
  nfs_ask_for_look(mount, look, now);

  /* A hard mount ends a timeout by connecting again. */
  bool is_waiting =
      own->has_own_wait ||
      (!server->has_an_owned_wait &&
       counts_as_a_wait(own, carriage->wait, now)) ||
      (own->waiting_since && look->is_postponed && !has_answers) ||
      ((!carriage->is_seen || server->has_an_owned_wait) &&
       look->unanswered_since && !has_answers);
  bool is_stalled = follow_wait(own, server, is_waiting, now);
  enum io_state state = judge_endings(own, now);
  if (is_stalled)
    state = IO_STALLED;
  else if (!own->fresh.is_known || !own->last.is_known ||
           (is_waiting && !has_answers) || own->sightings > 1)
    state = IO_UNKNOWN;
  own->result = (struct volume_io){
      state, is_stalled || state == IO_UNKNOWN ? own->waiting_since : 0};

  if (is_denying)
    own->inferred = RPC_DENYING;
  else if (carriage->is_connected)
    own->inferred = carriage->is_seen ? RPC_UNSEEN : RPC_CONNECTED;
  else
    own->inferred = server->is_gone ? RPC_SILENT : RPC_UNSEEN;
  own->was_down = look->is_postponed;
  own->was_closed = carriage->is_closed;
  own->last_used = carriage->last_used;
  own->last = own->fresh;
  own->read_at = now;
}

/* The counters cost much to read, and have not moved if no transport has. */
static bool is_at_rest(const struct mount *mount) {
  const struct carriage *carriage = &mount->carriage;

  return mount->io.last.is_known && carriage->is_seen && !carriage->is_closed &&
         carriage->last_used == mount->io.last_used;
}

int nfs_io_follow(struct io *io, struct map *by_folder) {
  struct map servers = {0};
  bool has_moved = false;

  io->nfs_mounts = by_folder;
  FOR_EACH_VALUE (struct mount, mount, by_folder)
    has_moved |= !is_at_rest(mount);
  int status = has_moved ? mountstats_read(by_folder) : 0;

  FOR_EACH_VALUE (struct mount, mount, by_folder) {
    struct server *server = server_of(&servers, mount);
    struct look *look = looks_get(&io->looks, map_key(mount), mount->device);
    mount->io.fresh.is_known &= status == 0;
    take_change(&mount->io, io->now);
    if (!mount->carriage.is_seen && mount->io.fresh.is_known)
      infer_carriage(mount, io->now);
    for (int which = 0; server && which < NFS_COUNTS; which++)
      server->change[which] += mount->io.change[which];
    mount->io.has_own_wait = has_own_wait(mount, io->now);
    if (server && look) {
      server->is_gone |= look->unanswered_since != 0;
      server->has_an_owned_wait |= mount->io.has_own_wait;
      server->has_an_owned_stall |=
          mount->io.has_own_wait && mount->io.result.state == IO_STALLED;
    }
  }
  FOR_EACH_VALUE (struct mount, mount, by_folder) {
    const struct server *server = server_of(&servers, mount);
    struct look *look = looks_get(&io->looks, map_key(mount), mount->device);
    if (server && look)
      follow_mount(mount, server, look, io->now);
  }
  map_clear(&servers);
  return status == -ENOENT ? 0 : status;
}
