/* The files in StateDir. Storage that hangs costs a read one short wait. */
#ifndef RDMA_CM_STATE_H
#define RDMA_CM_STATE_H

#include "base/table.h"
#include "rdma_cm/rules.h"
#include "rdma_cm/snapshot.h"

/* What the tables were filled with. */
struct restoration {
  bool has_state;        /* of this boot */
  bool has_watcher;      /* the one that wrote it is still running */
  bool has_rebooted;     /* so only what outlasts that was filled */
  bool is_abandoned;     /* no watcher has kept it for RememberFor */
  bool has_same_channel; /* its pages went where ours go */
  nanoseconds written_at;
};

struct state;

/* Borrows `settings` for life. */
struct state *state_new(const struct settings *settings);
void state_free(struct state *state);

/* Loads the requests to forget and the mutes, and the first time the state. */
void state_read(struct state *state, nanoseconds now);

/* Gives true, once, after the first state_read. `tables` ends with NULL. */
bool state_restore(struct state *state, struct table *const *tables,
                   struct restoration *restoration);

/* Records of struct forget_request. */
const struct table *state_forget_requests(const struct state *state);
const override_list *state_mutes(const struct state *state);

/* For a command: asks for each absentee that has this name. Gives 0, or -1 with
 * an error. */
int state_request_forgetting(const struct settings *settings,
                             const struct snapshot *snapshot, const char *name,
                             nanoseconds now, struct error *error);

/* For a watcher. The first notes what has changed, and rdma-cmstat sees that at
 * once. The second has it written, and does not look at the tables. */
void state_take(struct state *state, struct table *const *tables,
                nanoseconds now);
void state_save(struct state *state, nanoseconds now);

struct state_trouble {
  const char *failure; /* or NULL; valid until the next call */
  bool is_kept_out;    /* by another watcher, which is no failure */
};

struct state_trouble state_trouble(struct state *state, nanoseconds now);

#endif
