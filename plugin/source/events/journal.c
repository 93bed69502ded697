#include "journal.h"

#include "describe.h"
#include "small_pages.h"

#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

enum { INDEX_SIZE = 32768, MAX_MODULES = 256 };

struct owner {
  struct process process;
  UT_hash_handle hh;
  char key[]; /* the pid, the name and the cgroups */
};

/* The outcomes of one read. */
struct batch {
  struct outcome *outcomes; /* room for all: untouched pages cost nothing */
  size_t count;
  struct owner *owners;
  size_t owner_bytes;
};

/* What outcomes must share to be folded. Compared as bytes. */
struct likeness {
  const void *owner;
  struct address local;
  struct address remote;
  uint32_t port;
  int32_t status;
  uint16_t server_port;
  uint8_t traits[7];
  char device[DEVICE_NAME_SIZE];
};

struct journal {
  struct batch filling;
  struct batch taken;
  uint64_t lost;
  /* By the hash of a likeness, 1 + its place in `filling`. Only outcomes that
   * come after those kept apart are here. */
  uint16_t index[INDEX_SIZE];
  char modules[MAX_MODULES][EVENT_NAME_SIZE];
  size_t module_count;
};

struct journal *journal_new(void) {
  size_t size = MAX_OUTCOMES * sizeof(struct outcome);
  struct journal *journal = calloc(1, sizeof *journal);
  if (!journal)
    return NULL;
  journal->filling.outcomes = in_small_pages(malloc(size), size);
  journal->taken.outcomes = in_small_pages(malloc(size), size);
  if (journal->filling.outcomes && journal->taken.outcomes)
    return journal;
  journal_free(journal);
  return NULL;
}

static void empty(struct batch *batch) {
  struct owner *owner = batch->owners;

  HASH_CLEAR(hh, batch->owners);
  while (owner) {
    struct owner *next = owner->hh.next;
    free(owner);
    owner = next;
  }
  batch->count = 0;
  batch->owner_bytes = 0;
}

void journal_free(struct journal *journal) {
  if (!journal)
    return;
  empty(&journal->filling);
  empty(&journal->taken);
  free(journal->filling.outcomes);
  free(journal->taken.outcomes);
  free(journal);
}

static void copy_name(char to[EVENT_NAME_SIZE], const char *name) {
  *stpncpy(to, name, EVENT_NAME_SIZE - 1) = '\0';
}

static const char *intern_module(struct journal *journal, const char *name) {
  for (size_t i = 0; i < journal->module_count; i++)
    if (strncmp(journal->modules[i], name, EVENT_NAME_SIZE - 1) == 0)
      return journal->modules[i];
  if (journal->module_count == MAX_MODULES)
    return NULL;
  copy_name(journal->modules[journal->module_count], name);
  return journal->modules[journal->module_count++];
}

static const struct process *intern_process(struct batch *batch,
                                            const struct event *event) {
  struct process process = {.pid = event->pid};
  char key[sizeof process.pid + PROCESS_NAME_SIZE + 2UL * EVENT_CGROUPS_SIZE];
  struct owner *owner;

  copy_name(process.name, event->owner);
  memcpy(key, &process.pid, sizeof process.pid);
  char *cgroups = stpcpy(key + sizeof process.pid, process.name) + 1;
  process.cgroups_size = describe_cgroups(event, cgroups);
  unsigned size = (unsigned)(cgroups + process.cgroups_size - key);

  HASH_FIND(hh, batch->owners, key, size, owner);
  if (owner)
    return &owner->process;
  if (batch->owner_bytes + sizeof *owner + size > MAX_PROCESS_BYTES ||
      !(owner = malloc(sizeof *owner + size)))
    return NULL;

  memcpy(owner->key, key, size);
  owner->process = process;
  if (process.cgroups_size)
    owner->process.cgroups = owner->key + (cgroups - key);
  HASH_ADD_KEYPTR(hh, batch->owners, owner->key, size, owner);
  if (!owner->hh.tbl) {
    free(owner);
    return NULL;
  }
  batch->owner_bytes += sizeof *owner + size;
  return &owner->process;
}

/* False if there is no room: with no owner it would count under the wrong
 * service. */
static bool add_owner(struct journal *journal, const struct event *event,
                      struct outcome *outcome) {
  if (event->is_module) {
    outcome->id.module = intern_module(journal, event->owner);
    return outcome->id.module;
  }
  if (event->pid)
    outcome->process = intern_process(&journal->filling, event);
  return !event->pid || outcome->process;
}

static void find_likeness(const struct outcome *outcome,
                          struct likeness *likeness) {
  const struct cm_id *id = &outcome->id;
  const uint8_t traits[sizeof likeness->traits] = {
      outcome->kind,  outcome->reason, outcome->role,     outcome->has_duration,
      id->port_space, id->qp_type,     id->remote.family,
  };

  memset(likeness, 0, sizeof *likeness);
  likeness->owner = id->module ? (const void *)id->module : outcome->process;
  likeness->local = id->local.address;
  likeness->remote = id->remote.address;
  likeness->port = id->port;
  likeness->status = outcome->status;
  likeness->server_port =
      outcome->role == ROLE_SERVER ? id->local.port : id->remote.port;
  memcpy(likeness->traits, traits, sizeof traits);
  memcpy(likeness->device, outcome->device, sizeof outcome->device);
}

/* The entry of an earlier outcome like this one, or else an empty one. */
static uint16_t *find_like(struct journal *journal,
                           const struct outcome *outcome) {
  struct likeness wanted;
  struct likeness other;
  unsigned hash;

  find_likeness(outcome, &wanted);
  HASH_VALUE(&wanted, sizeof wanted, hash);
  for (;; hash++) {
    uint16_t *entry = &journal->index[hash % INDEX_SIZE];
    if (!*entry)
      return entry;
    find_likeness(&journal->filling.outcomes[*entry - 1], &other);
    if (memcmp((char *)&wanted, (char *)&other, sizeof wanted) == 0)
      return entry;
  }
}

void journal_add(struct journal *journal, const struct event *event,
                 const struct ending *ending) {
  struct batch *batch = &journal->filling;
  struct outcome outcome = {
      .id = describe_id(event),
      .time = event->time,
      .duration = ending->duration,
      .has_duration = ending->has_duration,
      .status = ending->status,
      .kind = ending->kind,
      .reason = ending->reason,
      .role = event->is_server ? ROLE_SERVER : ROLE_CLIENT,
  };

  if (event->has_device)
    copy_name(outcome.device, event->device);
  if (!add_owner(journal, event, &outcome)) {
    journal->lost++;
    return;
  }

  uint16_t *like =
      batch->count < OUTCOMES_KEPT_APART ? NULL : find_like(journal, &outcome);
  if (like && *like) {
    struct outcome *folded = &batch->outcomes[*like - 1];
    folded->repeats++;
    folded->duration += outcome.duration;
    folded->time = outcome.time; /* or a storm would seem to have paused */
  } else if (batch->count == MAX_OUTCOMES) {
    journal->lost++;
  } else {
    batch->outcomes[batch->count++] = outcome;
    if (like)
      *like = (uint16_t)batch->count;
  }
}

static void keep_chosen(struct batch *batch, const struct selection *devices) {
  char asked[DEVICE_NAME_SIZE] = "";
  bool is_chosen = true;
  size_t kept = 0;

  for (size_t i = 0; i < batch->count; i++) {
    const struct outcome *outcome = &batch->outcomes[i];
    if (strcmp(asked, outcome->device) != 0) {
      memcpy(asked, outcome->device, sizeof asked);
      is_chosen = !*asked || selection_includes(devices, asked);
    }
    if (is_chosen)
      batch->outcomes[kept++] = *outcome;
  }
  batch->count = kept;
}

/* One event can give both a connection's start and its end. */
static int compare_times(const void *a_outcome, const void *b_outcome) {
  const struct outcome *a = a_outcome;
  const struct outcome *b = b_outcome;
  return a->time != b->time ? COMPARE(a->time, b->time)
                            : COMPARE(a->kind, b->kind);
}

void journal_take(struct journal *journal, const struct selection *devices,
                  struct event_reading *reading) {
  struct batch spare = journal->taken;

  journal->taken = journal->filling;
  journal->filling = spare;
  empty(&journal->filling);
  if (journal->taken.count > OUTCOMES_KEPT_APART)
    memset(journal->index, 0, sizeof journal->index);
  if (devices)
    keep_chosen(&journal->taken, devices);
  qsort(journal->taken.outcomes, journal->taken.count, sizeof(struct outcome),
        compare_times);

  reading->outcomes = journal->taken.outcomes;
  reading->count = journal->taken.count;
  reading->lost += journal->lost;
  journal->lost = 0;
}
