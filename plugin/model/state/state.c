/* What a read takes from StateDir and leaves there, and what went wrong. */
#include "rdma_cm/state.h"

#include "folder.h"

#include "base/hash.h"

#include <errno.h>
#include <string.h>
#include <time.h>

/* A watcher's first read and a command have no later read to make up for it. */
enum { LONGER_PATIENCE = 20 };

struct state {
  const struct settings *settings;
  struct loader *loader; /* NULL if nothing is kept */
  struct store *store;   /* NULL then, and for all but a watcher */
  enum { UNREAD, READ, RESTORED } stage;

  struct table forget_requests;
  override_list mutes;
  uint64_t forgotten_digest; /* of the files that those came from */
  uint64_t mutes_digest;

  /* Each is empty while there is none. */
  struct error restore_failure;
  struct error mutes_failure;
  struct error failure;
  nanoseconds late_since; /* 0 while the files load in time */
  bool is_loading_hung;
};

struct state *state_new(const struct settings *settings) {
  struct state *state = allocate(sizeof *state);
  if (!state)
    return NULL;

  state->settings = settings;
  state->forget_requests.schema = &forget_schema;
  if (!settings->state_dir[0])
    return state;
  state->loader = loader_new(settings);
  if (settings->channel)
    state->store = store_new(settings);
  if (state->loader && (state->store || !settings->channel))
    return state;
  state_free(state);
  return NULL;
}

void state_free(struct state *state) {
  if (!state)
    return;
  store_free(state->store);
  loader_free(state->loader);
  table_clear(&state->forget_requests);
  overrides_clear(&state->mutes);
  free(state);
}

static bool has_changed(const struct stored_file *file, uint64_t *digest) {
  uint64_t before = *digest;

  *digest = hash_bytes(hash_number(0, (uint64_t)-file->status),
                       file->text.items, file->text.count);
  return *digest != before;
}

static void take_requests(struct state *state,
                          const struct loaded_requests *requests) {
  if (has_changed(&requests->forgotten, &state->forgotten_digest))
    read_forget_requests(&requests->forgotten, &state->forget_requests);
  if (has_changed(&requests->mutes, &state->mutes_digest)) {
    int status = read_mutes(&requests->mutes, &state->mutes);

    state->mutes_failure.text[0] = '\0';
    if (status)
      format_explain(&state->mutes_failure, status, requests->mutes.path);
  }
  if (memory_ran_out())
    state->forgotten_digest = state->mutes_digest = 0;
}

void state_read(struct state *state, nanoseconds now) {
  bool is_patient = state->stage == UNREAD || !state->store;
  nanoseconds patience =
      state->settings->state_patience * (is_patient ? LONGER_PATIENCE : 1);

  if (state->loader) {
    const struct loaded_requests *requests =
        loader_run(state->loader, patience);

    if (requests)
      take_requests(state, requests);
    if (requests || !state->late_since)
      state->late_since = requests ? 0 : now;
    state->is_loading_hung =
        !requests && (is_patient || now > state->late_since + LONGEST_ACCESS ||
                      state->is_loading_hung);
  }
  if (state->stage == UNREAD)
    state->stage = READ;
}

/* Gives 0 or a negative errno, as does the next. */
static int fill(const byte_list *text, struct table *const *tables,
                bool has_rebooted) {
  /* A first read that hung has already made records of its own. */
  for (struct table *const *table = tables; *table; table++)
    table_clear(*table);
  int status = format_read_tables(text, tables);
  for (; has_rebooted && *tables; tables++)
    if (!(*tables)->schema->outlasts_reboot)
      table_clear(*tables);
  return status;
}

static int restore(const struct settings *settings,
                   const struct loaded_state *loaded,
                   struct table *const *tables,
                   struct restoration *restoration) {
  const struct heading ours = heading_of(settings->channel, 0);
  struct heading heading;
  int status = loaded->file.status;

  if (!status)
    status = format_read_heading(&loaded->file.text, &heading);
  if (status)
    return status == -ENOENT ? 0 : status;

  bool has_rebooted = strcmp(heading.boot, ours.boot) != 0;
  /* Only a watcher closes pages, and lets what is lost expire. */
  bool is_abandoned = !settings->channel && !loaded->has_watcher &&
                      !has_rebooted &&
                      time(NULL) - loaded->changed_at >
                          (time_t)(settings->remember_for / SECOND);
  status = fill(&loaded->file.text, tables, has_rebooted);
  if (!status)
    *restoration = (struct restoration){
        .has_state = !has_rebooted && !is_abandoned,
        .has_watcher = loaded->has_watcher,
        .has_rebooted = has_rebooted,
        .is_abandoned = is_abandoned,
        .has_same_channel = strcmp(heading.channel, ours.channel) == 0,
        .written_at = heading.written_at,
    };
  return status;
}

bool state_restore(struct state *state, struct table *const *tables,
                   struct restoration *restoration) {
  char path[PATH_MAX];

  /* A watcher replaces the file, so what was wrong with it is told once. */
  if (state->store)
    state->restore_failure.text[0] = '\0';
  if (state->stage != READ)
    return false;
  state->stage = RESTORED;
  *restoration = (struct restoration){0};
  if (!state->loader)
    return true;

  struct loaded_state *loaded = loader_state(state->loader);
  int status =
      loaded ? restore(state->settings, loaded, tables, restoration) : -ETIME;
  path_in(path, state->settings, STATE_FILE);
  if (status)
    format_explain(&state->restore_failure, status, path);
  else if (loaded->is_watcher_silent)
    error_set(&state->restore_failure,
              "the watcher does not answer, and %s may be behind it", path);
  if (loaded) {
    free(loaded->file.text.items);
    loaded->file.text = (byte_list){0};
  }
  return true;
}

const struct table *state_forget_requests(const struct state *state) {
  return &state->forget_requests;
}

const override_list *state_mutes(const struct state *state) {
  return &state->mutes;
}

void state_take(struct state *state, struct table *const *tables,
                nanoseconds now) {
  if (state->store && state->stage == RESTORED)
    store_take(state->store, tables, state->is_loading_hung, now);
}

void state_save(struct state *state, nanoseconds now) {
  if (state->store)
    store_save(state->store, now);
}

struct state_trouble state_trouble(struct state *state, nanoseconds now) {
  const char *folder = state->settings->state_dir;
  int status = state->store ? store_status(state->store, now) : 0;
  struct error *failure = &state->failure;

  *failure = state->restore_failure.text[0] ? state->restore_failure
                                            : state->mutes_failure;
  if (status == -ETIME)
    error_set(failure,
              "a restart would forget what is open: writing %s/" STATE_FILE
              " hangs",
              folder);
  else if (status && status != -EBUSY)
    error_with_cause(
        failure, status,
        "a restart would forget what is open: cannot write %s/" STATE_FILE,
        folder);
  else if (state->is_loading_hung && !failure->text[0])
    format_explain(failure, -ETIME, folder);
  return (struct state_trouble){failure->text[0] ? failure->text : NULL,
                                .is_kept_out = status == -EBUSY};
}
