/* The sessions, targets and volumes of a row, for its cells and for filters. */
#ifndef RDMA_CMSTAT_NAMES_H
#define RDMA_CMSTAT_NAMES_H

#include "row.h"

/* Zeroed, it is empty. */
struct names {
  ARRAY(char) list; /* each with its NUL */
  struct map seen;
  char *joined; /* by commas, once a row has them; NULL if there are none */
};

struct storage_names {
  struct names sessions;
  struct names targets;
  struct names volumes;
  struct names states;
  struct names sessions_and_targets;
  bool is_finished;
};

#define FOR_EACH_NAME(name, names)                                             \
  for (const char *(name) = (names)->list.items;                               \
       (name) && (name) < (names)->list.items + (names)->list.count;           \
       (name) += strlen(name) + 1)

/* Passes over NULL, an empty name, and one that it has. */
void names_add(struct names *names, const char *name);

/* The words that --state takes for this. `up` is "yes", "no" or NULL. */
void names_add_state(struct storage_names *names, const char *state,
                     const char *up);

/* No name may be added afterwards. */
void give_names(struct row *row, struct storage_names *names);
void names_clear(struct storage_names *names);

#endif
