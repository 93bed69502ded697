/* Step 4: rules, which give each ID the name of a service. */
#ifndef RDMA_CM_RULES_H
#define RDMA_CM_RULES_H

#include "rdma_cm/inventory.h"

#include <stdatomic.h>

/* The service of an ID that no rule matches. */
#define OTHER_SERVICE "other"

#define DEFAULT_RULES_FILE "/etc/collectd/rdma_cm.yaml"

enum { MAX_RULES_FILE_SIZE = 1 << 20, MAX_RULES_PER_FILE = 10000 };

/* The cheapest to match come first. */
enum rule_key {
  KEY_ROLE,
  KEY_PORT_SPACE,
  KEY_LOCAL_PORT,
  KEY_REMOTE_PORT,
  KEY_LOCAL_ADDRESS,
  KEY_REMOTE_ADDRESS,
  KEY_MODULE,
  KEY_PROCESS,
  KEY_DEVICE,
  KEY_CGROUP,
  RULE_KEY_COUNT
};

extern const char *const rule_key_names[RULE_KEY_COUNT];

struct term;

/* Matches if, for each key that it has, any of that key's terms does. Zeroed,
 * it matches everything. */
struct filter {
  ARRAY(struct term) terms; /* by key */
};

/* Gives 0 or -1. */
int filter_add(struct filter *filter, enum rule_key key, const char *value,
               struct error *error);
bool filter_has(const struct filter *filter, enum rule_key key);
bool filter_matches(const struct filter *filter, const struct device *device,
                    const struct tracked_id *tracked);
void filter_clear(struct filter *filter);

struct rule {
  struct filter filter;
  char *service;
  const char *file;
  size_t line;
  bool builtin;
};

typedef ARRAY(struct rule) rule_list;

/* Appends the rules of a YAML text. They borrow `file`. Gives 0, or -1 with
 * "FILE:LINE:COLUMN: what is wrong" and a list fit only to be cleared. */
int rules_parse(rule_list *rules, const char *file, const unsigned char *text,
                size_t size, struct error *error);
void rules_clear(rule_list *rules);

/* Rules files, and the last good rules that they held. */
struct rulebook;

/* With no `files`, reads DEFAULT_RULES_FILE whenever it exists. Starts with
 * the built-in rules alone. */
struct rulebook *rulebook_new(char *const *files, size_t file_count,
                              bool builtin_rules);
void rulebook_free(struct rulebook *rulebook);

/* Picks up changed files. Gives 0, or -1 for as long as one is broken. */
int rulebook_refresh(struct rulebook *rulebook, struct error *error);

const rule_list *rulebook_rules(const struct rulebook *rulebook);
bool rulebook_needs_cgroups(const struct rulebook *rulebook);

/* Sets `rule` in every ID of the snapshot, matching only those that are new or
 * changed, or all of them after the rules have changed. Once `cancelled`, which
 * may be NULL, is set, the result is of no use. */
void rulebook_classify(struct rulebook *rulebook,
                       const struct snapshot *snapshot,
                       const atomic_bool *cancelled);

static inline const char *service_of(const struct tracked_id *tracked) {
  return tracked->rule ? tracked->rule->service : OTHER_SERVICE;
}

#endif
