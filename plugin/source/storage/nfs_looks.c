/* When an NFS mount is in doubt, and so needs a look. */
#include "mounts.h"

enum {
  /* Version 3 closes a connection that has been idle for five minutes. */
  AUTOCLOSE_SECONDS = 290,
  DAMAGED_LOOK_SECONDS = 5,
  UNANSWERED_LOOK_SECONDS = 10,
  MISSING_FILE_LOOK_SECONDS = 30,
};

/* Whether a server whose transports cannot be seen may be gone, or hang. */
static bool may_be_silent(const struct mount *mount, nanoseconds now) {
  const struct nfs_io *own = &mount->io;

  if (!own->last.is_known)
    return own->fresh.count[NFS_SENDS] > own->fresh.count[NFS_RECEIVES];
  if (!mount->carriage.is_closed)
    return own->change[NFS_SENDS] && !own->change[NFS_ANSWER_BYTES] &&
           own->change[NFS_SENDS] > own->change[NFS_RECEIVES];
  return own->change[NFS_CALLS] ||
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
    return own->change[NFS_SUCCESSES] ||
           (!mount->is_automount &&
            seconds >= (look->unanswered_since ? UNANSWERED_LOOK_SECONDS
                                               : DAMAGED_LOOK_SECONDS));
  if (!mount->carriage.is_seen && may_be_silent(mount, now))
    return true;
  /* A stalled mount can take all the slots of its connection, and newer kernels
   * do not list the requests that wait for one. */
  if (own->is_beside_a_stall && own->was_used &&
      seconds >= UNANSWERED_LOOK_SECONDS)
    return true;
  /* A container can hold a copy of a mount that it never uses. */
  if (mount->pid)
    return own->last.is_known ? own->change[NFS_HANDLE_ERRORS]
                              : count[NFS_HANDLE_ERRORS];
  if (!own->last.is_known)
    return count[NFS_HANDLE_ERRORS] ||
           (!mount->is_automount &&
            (count[NFS_ERRORS] || count[NFS_RECONNECTS]));
  return own->was_down || (own->may_be_replaced && own->change[NFS_CALLS]) ||
         own->change[NFS_HANDLE_ERRORS] ||
         (own->change[NFS_RECONNECTS] && look->ended_at != own->read_at) ||
         (own->change[NFS_ERRORS] && !own->change[NFS_SUCCESSES] &&
          (!look->ended_at || seconds >= MISSING_FILE_LOOK_SECONDS));
}

/* A server may return with another file system behind the same handle. Only the
 * root's attributes show that, and the client then takes the mount as stale for
 * good. So they are not asked for before a program has used the mount. */
void nfs_ask_for_look(struct mount *mount, struct look *look, nanoseconds now) {
  struct nfs_io *own = &mount->io;

  look->is_nfs = true;
  look->needs_ticket = mount->needs_ticket;
  own->was_used |= !own->last.is_known || own->change[NFS_CALLS];
  if (look->slot || !needs_look(mount, look, now))
    return;
  look->asks_attributes = (look->is_wanted && look->asks_attributes) ||
                          look->damage || !own->last.is_known ||
                          own->change[NFS_CALLS];
  look->is_wanted = true;
  own->was_used = false;
  own->may_be_replaced &= !look->asks_attributes;
}
