/* One value of a key: how it is written, and what it matches. */
#ifndef RDMA_CM_RULES_TERM_H
#define RDMA_CM_RULES_TERM_H

#include "rdma_cm/filter.h"

/* Matches a fact whose number is in its range and whose bytes pass its type's
 * test. */
struct term {
  const struct key *key;
  uint32_t low;
  uint32_t high;
  char *pattern; /* for names */
  bool is_glob;
  struct address prefix;
  unsigned prefix_bits;
};

struct key_type {
  /* `term` comes with its key, and a range that holds every number. */
  int (*parse)(struct term *term, const char *value, struct error *error);
  bool (*matches_bytes)(const struct term *term,
                        struct fact fact); /* or NULL */
};

extern const struct key_type role_type, port_space_type, state_type,
    number_type, device_port_type, port_range_type, prefix_type, name_type,
    service_type, module_type, process_type;

bool term_matches(const struct term *term, struct fact fact);

/* The index of `value` among the `words` that `what` may be, or -1. */
int parse_word(const char *what, const char *value, const char *const *words,
               size_t count, struct error *error);

/* Decimal digits, with blanks around them or not. */
bool parse_number(const char *text, uint32_t *number);

#endif
