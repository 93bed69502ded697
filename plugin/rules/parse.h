/* What the parsers of rules and of expectations share. */
#ifndef RDMA_CM_RULES_PARSE_H
#define RDMA_CM_RULES_PARSE_H

#include "nodes.h"

#include "rdma_cm/rules.h"

/* Lets a mapping have the keys that are open to `user`. */
void allow_filter_keys(struct mapping *mapping, enum key_user user);

/* Adds the values that the mapping has for those keys. Gives 0 or -1. */
int parse_filter(struct walk *walk, const struct mapping *mapping,
                 enum key_user user, struct filter *filter);

/* Finds or adds it. NULL if out of memory. */
struct service *service_named(struct rule_set *set, const char *name);

int parse_expectation(struct walk *walk, const yaml_node_t *node,
                      struct rule_set *set);

#endif
