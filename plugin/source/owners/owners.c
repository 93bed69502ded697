#include "rdma_cm/owners.h"

#include "proc.h"

#include <errno.h>
#include <string.h>

struct owner {
  struct process process; /* first, so that one points to the other */
  size_t index;           /* in `all` */
  bool kept;
  char cgroups[];
};

struct thread {
  uint32_t id;
  bool looked_up; /* in this read */
  nanoseconds started_before;
  struct owner *owner;
};

struct owners {
  ARRAY(struct thread) threads; /* by id */
  ARRAY(struct owner *) all;
  size_t last_asked;
  const atomic_bool *cancelled;
  nanoseconds now;
  bool want_cgroups;
  enum { PROC_UNCHECKED, PROC_OURS, PROC_FOREIGN } proc;
  struct thread_facts facts;
};

struct owners *owners_new(const atomic_bool *cancelled) {
  struct owners *owners = calloc(1, sizeof *owners);
  if (owners)
    owners->cancelled = cancelled;
  return owners;
}

void owners_free(struct owners *owners) {
  if (!owners)
    return;
  for (size_t i = 0; i < owners->all.count; i++)
    free(owners->all.items[i]);
  free(owners->all.items);
  free(owners->threads.items);
  free(owners);
}

void owners_begin_read(struct owners *owners, nanoseconds now,
                       bool want_cgroups) {
  owners->now = now;
  owners->want_cgroups = want_cgroups;
  owners->proc = PROC_UNCHECKED;
}

static bool describes(const struct owner *owner,
                      const struct thread_facts *facts) {
  return owner->process.pid == facts->pid &&
         strcmp(owner->process.name, facts->name) == 0 &&
         owner->process.cgroups_size == facts->cgroups_size &&
         memcmp(owner->cgroups, facts->cgroups, facts->cgroups_size) == 0;
}

static struct owner *add_owner(struct owners *owners,
                               const struct thread_facts *facts) {
  if (array_reserve(&owners->all, owners->all.count + 1))
    return NULL;
  struct owner *owner = calloc(1, sizeof *owner + facts->cgroups_size);
  if (!owner)
    return NULL;

  owner->process.pid = facts->pid;
  memcpy(owner->process.name, facts->name, strlen(facts->name) + 1);
  owner->process.cgroups_size = facts->cgroups_size;
  if (facts->cgroups_size)
    owner->process.cgroups =
        memcpy(owner->cgroups, facts->cgroups, facts->cgroups_size);
  owner->index = owners->all.count;
  return owners->all.items[owners->all.count++] = owner;
}

static struct owner *look_up(struct owners *owners, struct thread *thread) {
  struct thread_facts *facts = &owners->facts;

  if (owners->proc == PROC_UNCHECKED)
    owners->proc = proc_shares_our_numbering() ? PROC_OURS : PROC_FOREIGN;
  if (owners->proc == PROC_FOREIGN ||
      !proc_read_thread(thread->id, owners->want_cgroups, facts))
    return NULL;
  thread->started_before = facts->started_before;
  return thread->owner && describes(thread->owner, facts)
             ? thread->owner
             : add_owner(owners, facts);
}

static int compare_thread(const void *id, const void *thread) {
  return COMPARE(*(const uint32_t *)id, ((const struct thread *)thread)->id);
}

static bool is_at(const struct owners *owners, size_t index, uint32_t id) {
  return index < owners->threads.count && owners->threads.items[index].id == id;
}

int owners_update(struct owners *owners, uint32_t thread_id,
                  const struct process **process) {
  size_t index = owners->last_asked;

  if (!thread_id)
    return 0;
  if (owners->cancelled && atomic_load(owners->cancelled))
    return -ECANCELED;
  if (!is_at(owners, index, thread_id)) {
    index = array_lower_bound(&owners->threads, &thread_id, compare_thread);
    if (!is_at(owners, index, thread_id) &&
        !array_insert(&owners->threads, index))
      return -ENOMEM;
    owners->threads.items[index].id = thread_id;
    owners->last_asked = index;
  }

  struct thread *thread = &owners->threads.items[index];
  if (!thread->looked_up)
    thread->owner = look_up(owners, thread);
  thread->looked_up = true;
  if (thread->owner && thread->started_before > owners->now)
    return OWNER_TOO_YOUNG;
  if (thread->owner)
    *process = &thread->owner->process;
  return 0;
}

void owners_keep(struct owners *owners, const struct process *process) {
  if (process)
    owners->all.items[((const struct owner *)process)->index]->kept = true;
}

static void forget_idle_threads(struct owners *owners) {
  size_t kept = 0;
  for (size_t i = 0; i < owners->threads.count; i++) {
    struct thread thread = owners->threads.items[i];
    if (thread.looked_up && thread.owner && thread.owner->kept) {
      thread.looked_up = false;
      owners->threads.items[kept++] = thread;
    }
  }
  owners->threads.count = kept;
}

void owners_end_read(struct owners *owners) {
  size_t kept = 0;

  forget_idle_threads(owners);
  for (size_t i = 0; i < owners->all.count; i++) {
    struct owner *owner = owners->all.items[i];
    if (!owner->kept) {
      free(owner);
      continue;
    }
    owner->kept = false;
    owner->index = kept;
    owners->all.items[kept++] = owner;
  }
  owners->all.count = kept;
}
