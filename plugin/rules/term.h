/* One value of a key: how it is written, and what it matches. */
#ifndef RDMA_CM_RULES_TERM_H
#define RDMA_CM_RULES_TERM_H

#include "rdma_cm/filter.h"

enum { KERNEL_NAME_LENGTH = 15 };

/* Matches a fact whose number is in its range and whose bytes pass its type's
 * test. */
struct term {
  const struct key *key;
  uint32_t low;
  uint32_t high;
  char *pattern; /* for names */
  bool is_glob;
  bool has_other_meanings; /* the terms after it hold what was meant */
  struct address prefix;
  unsigned prefix_bits;
};

/* What may be meant by one name in a value. */
struct meaning {
  char *name;
  uint32_t low;
  uint32_t high;
};

/* All but `parse` may be left out. */
struct key_type {
  /* `term` comes with its key, and a range that holds every number. */
  int (*parse)(struct term *term, const char *value, struct error *error);
  bool (*matches_bytes)(const struct term *term, struct fact fact);
  /* For names. Gives false, and a warning, if it can hardly match. */
  bool (*interpret)(struct meaning *meaning, struct error *warning);
  bool is_name;
  bool is_one_word; /* so spaces make a list */
};

extern const struct key_type role_type, port_space_type, state_type,
    family_type, number_type, device_port_type, port_range_type, prefix_type,
    name_type, service_type, device_type, module_type, process_type,
    cgroup_type, volume_type, kind_type, impact_type, peer_type;

/* The number in the fact of `state`. */
static inline uint32_t state_number(enum cm_state state, bool is_up) {
  return 2 * (uint32_t)state + is_up;
}

/* A NULL name, or an end with no family, is no fact. */
struct fact name_fact(const char *name, uint32_t number);
struct fact address_fact(const struct endpoint *end);

bool term_matches(const struct term *term, struct fact fact);

/* True only if `wide` matches all that `narrow`, of the same key, does. */
bool term_covers(const struct term *wide, const struct term *narrow);

/* Decimal digits, with blanks around them or not. */
bool parse_number(const char *text, uint32_t *number);

/* How much of a pattern comes before its first special character. */
size_t literal_length(const char *pattern);

/* The index after the last of a key's terms, or where they would be. */
size_t filter_key_end(const struct filter *filter, const struct key *key);

/* True too if the filter does not have the key. */
bool filter_allows(const struct filter *filter, const struct key *key,
                   struct fact fact);

/* These give 0 or -1. */
int add_as_written(struct filter *filter, const struct key *key,
                   const char *value, struct error *error);
int add_meaning(struct filter *filter, const struct key *key,
                const struct meaning *meaning, struct error *error);

/* As filter_add, but a warning is only the reason and the remedy. */
int add_other_meanings(struct filter *filter, const struct key *key,
                       const char *value, struct error *message);

bool interpret_device(struct meaning *meaning, struct error *warning);
bool interpret_module(struct meaning *meaning, struct error *warning);
bool interpret_process(struct meaning *meaning, struct error *warning);
bool interpret_cgroup(struct meaning *meaning, struct error *warning);
bool interpret_volume(struct meaning *meaning, struct error *warning);

#endif
