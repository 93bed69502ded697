/* Judges the requests of NFS mounts, and decides when one needs a look. A
 * transport shows that a request waits, and a mount's counters what has ended.
 */
#include "io.h"
#include "mounts.h"

enum {
  /* A server's grace period fails requests that the client then sends again. */
  GRACE_SECONDS = 120,
  /* See follow_wait. */
  BUSY_PERCENT = 2,
  SIGHTINGS = 6,
  /* Version 3 closes a connection that has been idle for five minutes. */
  AUTOCLOSE_SECONDS = 290,
  DAMAGED_LOOK_SECONDS = 5,
  UNANSWERED_LOOK_SECONDS = 10,
  MISSING_FILE_LOOK_SECONDS = 30,
};

/* The sums of the mounts that share a transport. */
struct server {
  uint64_t change[NFS_COUNTS];
  bool is_gone;
  bool has_an_owned_wait; /* some mount has `has_own_wait` */
};

static uint64_t change_of(const struct mount *mount, int which) {
  const struct nfs_io *own = &mount->io;
  uint64_t fresh = own->fresh.count[which];
  uint64_t last = own->last.count[which];

  return own->fresh.is_known && own->last.is_known && fresh > last
             ? fresh - last
             : 0;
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

  if (!own->last.is_known || change_of(mount, NFS_SENDS) ||
      change_of(mount, NFS_RECEIVES))
    own->quiet_since = now;
  bool is_alive = stats->idle_seconds || change_of(mount, NFS_RECEIVES);
  if (is_alive || own->quiet_since == now)
    own->alive_at = now;
  mount->carriage.is_closed = now - own->alive_at >= 2 * SECOND;
  mount->carriage.is_connected = is_alive || (own->inferred == RPC_CONNECTED &&
                                              !mount->carriage.is_closed);
  mount->carriage.is_waiting =
      stats->count[NFS_SENDS] > stats->count[NFS_RECEIVES] &&
      rpc_has_waiting_task(mount->address, mount->port);
}

/* Whether a server whose transports cannot be seen may be gone, or hang. */
static bool may_be_silent(const struct mount *mount, nanoseconds now) {
  const struct nfs_io *own = &mount->io;

  if (!own->last.is_known)
    return own->fresh.count[NFS_SENDS] > own->fresh.count[NFS_RECEIVES];
  if (!mount->carriage.is_closed)
    return change_of(mount, NFS_SENDS) && !change_of(mount, NFS_ANSWER_BYTES) &&
           change_of(mount, NFS_SENDS) > change_of(mount, NFS_RECEIVES);
  return change_of(mount, NFS_CALLS) ||
         (!own->was_closed &&
          now - own->quiet_since < AUTOCLOSE_SECONDS * SECOND);
}

/* A look is itself a request, so its own outcome must be no reason for the
 * next. An automount is looked at only after a program has used it, or it would
 * never expire. */
static bool needs_look(const struct mount *mount, const struct look *look,
                       nanoseconds now) {
  const struct nfs_io *own = &mount->io;
  const uint64_t *count = own->fresh.count;
  uint64_t seconds = (now - look->ended_at) / SECOND;

  if (look->damage || look->unanswered_since)
    return change_of(mount, NFS_SUCCESSES) ||
           (!mount->is_automount &&
            seconds >= (look->unanswered_since ? UNANSWERED_LOOK_SECONDS
                                               : DAMAGED_LOOK_SECONDS));
  if (!mount->carriage.is_seen && may_be_silent(mount, now))
    return true;
  /* A container can hold a copy of a mount that it never uses. */
  if (mount->pid)
    return own->last.is_known ? change_of(mount, NFS_HANDLE_ERRORS)
                              : count[NFS_HANDLE_ERRORS];
  if (!own->last.is_known)
    return count[NFS_HANDLE_ERRORS] ||
           (!mount->is_automount &&
            (count[NFS_ERRORS] || count[NFS_RECONNECTS]));
  return own->was_down ||
         (own->may_be_replaced && change_of(mount, NFS_CALLS)) ||
         change_of(mount, NFS_HANDLE_ERRORS) ||
         (change_of(mount, NFS_RECONNECTS) && look->ended_at != own->read_at) ||
         (change_of(mount, NFS_ERRORS) && !change_of(mount, NFS_SUCCESSES) &&
          (!look->ended_at || seconds >= MISSING_FILE_LOOK_SECONDS));
}

/* A server may return with another file system behind the same handle. Only the
 * root's attributes show that, and the client then takes the mount as stale for
 * good. So they are not asked for before a program has used the mount. */
static void ask_for_look(struct mount *mount, struct look *look,
                         nanoseconds now) {
  struct nfs_io *own = &mount->io;

  look->is_nfs = true;
  look->needs_ticket = mount->needs_ticket;
  if (look->slot || !needs_look(mount, look, now))
    return;
  look->asks_attributes = (look->is_wanted && look->asks_attributes) ||
                          look->damage || !own->last.is_known ||
                          change_of(mount, NFS_CALLS);
  look->is_wanted = true;
  own->may_be_replaced &= !look->asks_attributes;
}

/* While writes hang, `df` and the like may still have their answers. Requests
 * that kept the transport busy for under a fiftieth of the time cannot explain
 * why one is found waiting at six reads in a row. */
static bool explains_a_wait(uint64_t answer_bytes, uint64_t milliseconds,
                            nanoseconds interval) {
  return answer_bytes &&
         milliseconds * (SECOND / 1000) * 100 >= interval * BUSY_PERCENT;
}

static bool is_busy(const struct mount *mount, nanoseconds now) {
  return explains_a_wait(change_of(mount, NFS_ANSWER_BYTES),
                         change_of(mount, NFS_MILLISECONDS),
                         now - mount->io.read_at);
}

/* Answers to mounts that are out of sight cannot be weighed, and so count. */
static bool is_server_busy(const struct mount *mount,
                           const struct server *server, nanoseconds now) {
  return explains_a_wait(server->change[NFS_ANSWER_BYTES],
                         server->change[NFS_MILLISECONDS],
                         now - mount->io.read_at) ||
         change_of(mount, NFS_RECEIVES) > server->change[NFS_ENDED] + 1;
}

/* A request that is not known to be any mount's is taken for each one's. */
static bool follow_wait(struct mount *mount, const struct server *server,
                        bool is_waiting, nanoseconds now) {
  struct nfs_io *own = &mount->io;
  bool has_answers = own->has_own_wait ? change_of(mount, NFS_ANSWER_BYTES)
                                       : server->change[NFS_ANSWER_BYTES];
  bool has_progress = !own->has_own_wait && is_server_busy(mount, server, now);

  if (!is_waiting || has_progress || !own->waiting_since) {
    own->waiting_since = is_waiting ? now : 0;
    own->sightings = 1;
    own->had_answers = false;
    return false;
  }
  own->sightings++;
  own->had_answers |= has_answers;
  return now - own->waiting_since >= NFS_STALL_TIME &&
         (own->result.state == IO_STALLED || !own->had_answers ||
          own->sightings >= SIGHTINGS);
}

/* An odd error is the protocol's own, and the request is then sent again. */
static enum io_state judge_endings(struct mount *mount, nanoseconds now) {
  struct nfs_io *own = &mount->io;
  bool may_be_grace =
      own->reconnected_at && now - own->reconnected_at < GRACE_SECONDS * SECOND;
  bool is_failing = false;
  bool is_proven = change_of(mount, NFS_SUCCESSES) > 0;

  for (int kind = 0; kind < TRANSFER_COUNT; kind++) {
    uint64_t ended = change_of(mount, NFS_TRANSFERS + kind);
    bool has_failed = 2 * change_of(mount, NFS_TRANSFER_ERRORS + kind) > ended;
    if (ended)
      own->has_failed[kind] = has_failed;
    is_failing |= has_failed;
    is_proven &= !own->has_failed[kind];
  }
  if (is_failing)
    return may_be_grace ? IO_UNKNOWN : IO_FAILING;
  return is_proven ? IO_WORKING : IO_IDLE;
}

static void follow_mount(struct mount *mount, const struct server *server,
                         struct look *look, nanoseconds now) {
  struct nfs_io *own = &mount->io;
  const struct carriage *carriage = &mount->carriage;
  bool has_answers = change_of(mount, NFS_ANSWER_BYTES) > 0;
  /* The client connects again after each refusal, which is no outage. */
  bool is_denying = look->damage == DAMAGE_DENIED && has_answers;

  if (change_of(mount, NFS_RECONNECTS)) {
    own->reconnected_at = now;
    own->may_be_replaced = true;
  }
  look->is_postponed =
      carriage->is_down && !carriage->is_connected && !is_denying;
  ask_for_look(mount, look, now);

  /* A hard mount ends a timeout by connecting again. */
  bool is_waiting =
      (carriage->is_waiting &&
       (own->has_own_wait || !server->has_an_owned_wait)) ||
      (own->waiting_since && look->is_postponed && !has_answers) ||
      (!carriage->is_seen && look->unanswered_since && !has_answers);
  bool is_stalled = follow_wait(mount, server, is_waiting, now);
  enum io_state state = judge_endings(mount, now);
  if (is_stalled)
    state = IO_STALLED;
  else if (!own->fresh.is_known || !own->last.is_known ||
           (is_waiting && !has_answers))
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
    if (!mount->carriage.is_seen && mount->io.fresh.is_known)
      infer_carriage(mount, io->now);
    for (int which = 0; server && which < NFS_COUNTS; which++)
      server->change[which] += change_of(mount, which);
    mount->io.has_own_wait = mount->carriage.is_waiting &&
                             !is_busy(mount, io->now) &&
                             rpc_has_task_of(mount->device);
    if (server && look) {
      server->is_gone |= look->unanswered_since != 0;
      server->has_an_owned_wait |= mount->io.has_own_wait;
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
