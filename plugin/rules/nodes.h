/* Walks a YAML document, with its aliases and merge keys, within limits.
 * Functions that fail have set the input's error. */
#ifndef RDMA_CM_RULES_NODES_H
#define RDMA_CM_RULES_NODES_H

#include "document.h"

#include <stdbool.h>

enum { MAX_MAPPING_KEYS = 40 };

struct walk {
  struct input input;
  yaml_document_t document;
  size_t expanded_size;
  bool is_builtin;
  size_t rule_count;
  size_t term_count;
  size_t value_count; /* in the entry in hand */
};

#define FAIL(walk, node, ...)                                                  \
  fail_at(&(walk)->input, (node)->start_mark, __VA_ARGS__)

/* The keys that a mapping may have, and the value found for each. */
struct mapping {
  const char *keys[MAX_MAPPING_KEYS];
  const yaml_node_t *values[MAX_MAPPING_KEYS];
  size_t count;
  bool skips_extensions; /* keys that begin with x- */
};

int read_mapping(struct walk *walk, const yaml_node_t *node,
                 struct mapping *mapping);

/* NULL if the mapping that was read does not have it. */
const yaml_node_t *mapping_value(const struct mapping *mapping,
                                 const char *key);

/* A node that is not a list counts as a list of itself. */
size_t item_count(const yaml_node_t *node);
const yaml_node_t *item_at(struct walk *walk, const yaml_node_t *node,
                           size_t index);

bool is_null(const yaml_node_t *node);

/* The text of a single value that is not empty, or NULL. */
const char *scalar(struct walk *walk, const yaml_node_t *node,
                   const char *what);

#endif
