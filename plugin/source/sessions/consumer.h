/* What each kind of session must give. To add one, write a file that defines a
 * consumer, and list it in sessions.c. */
#ifndef RDMA_CM_SESSIONS_CONSUMER_H
#define RDMA_CM_SESSIONS_CONSUMER_H

#include "../sysfs.h"

#include "rdma_cm/facts.h"
#include "rdma_cm/map.h"

#include <errno.h>

enum { TARGET_SIZE = 256 }; /* an NQN or an IQN has up to 223 bytes */

/* A session, or something that turned out to be none of ours. */
struct record {
  struct session session;
  char target[TARGET_SIZE];
  uint64_t inode;
  bool is_foreign; /* it is not over RDMA */
  bool is_described;
  bool is_mounted; /* for NFS */
};

/* One consumer's records. */
struct records {
  struct map by_name;
  void *own; /* whatever else it keeps from read to read */
};

/* Finds or adds the record with this name. NULL if out of memory. A record
 * that a good listing does not ask for is dropped. */
struct record *records_get(struct records *records, const char *name);

struct consumer {
  const char *title;
  const char *module;
  /* Gives 0 or a negative errno. */
  int (*list)(const struct consumer *consumer, struct records *records);
  void (*free_own)(void *own);

  /* For list_class, in which each folder of a sysfs class may be a session. */
  const char *class_folder;
  const char *up_state;
  const char
      *absent_states[4]; /* of one that is not yet, or no longer, meant */
  /* Fills in all but the state, or sets `is_foreign`. Gives 0, -ENOENT if there
   * is no session there at present, or another negative errno. */
  int (*describe)(int folder, const char *name, struct record *record);
};

int list_class(const struct consumer *consumer, struct records *records);

extern const struct consumer iser_consumer, nfs_consumer, nvme_consumer,
    srp_consumer;

#endif
