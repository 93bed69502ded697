/* A YAML document into rules. */
#include "document.h"

#include "rdma_cm/rules.h"

enum {
  /* What a file may come to with its aliases written out, counting each node
   * as its text and NODE_WEIGHT bytes. */
  MAX_EXPANDED_SIZE = 4 * MAX_RULES_FILE_SIZE,
  NODE_WEIGHT = 8,
  MAX_VALUES_PER_RULE = 10000,
  KEY_SERVICE = RULE_KEY_COUNT,
  KEY_COUNT,
};

struct parser {
  struct source source;
  yaml_document_t document;
  size_t expanded_size;
};

/* The keys that a mapping may have, and the value found for each. */
struct mapping {
  const char *const *keys;
  size_t key_count;
  bool skips_extensions;
  const yaml_node_t *values[KEY_COUNT];
};

#define FAIL(parser, node, ...)                                                \
  fail_at(&(parser)->source, (node)->start_mark, __VA_ARGS__)

/* Every node is reached through here, once for each alias that leads to it. */
static const yaml_node_t *visit(struct parser *parser, int index) {
  const yaml_node_t *node = yaml_document_get_node(&parser->document, index);

  parser->expanded_size += NODE_WEIGHT;
  if (node->type == YAML_SCALAR_NODE)
    parser->expanded_size += node->data.scalar.length;
  if (parser->expanded_size <= MAX_EXPANDED_SIZE)
    return node;
  FAIL(parser, node, "too large: over %d MiB with its aliases written out",
       MAX_EXPANDED_SIZE >> 20);
  return NULL;
}

static const char *text_of(const yaml_node_t *scalar) {
  return (const char *)scalar->data.scalar.value;
}

static bool is_null(const yaml_node_t *node) {
  static const char *const nulls[] = {"", "~", "null"};
  return node->type == YAML_SCALAR_NODE &&
         node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
         vocabulary_find(text_of(node), nulls, LENGTH(nulls)) >= 0;
}

static const char *scalar(struct parser *parser, const yaml_node_t *node,
                          const char *what) {
  if (node->type != YAML_SCALAR_NODE)
    FAIL(parser, node, "%s must be a single value, not a %s", what,
         node->type == YAML_SEQUENCE_NODE ? "list" : "mapping");
  else if (is_null(node) || node->data.scalar.length == 0)
    FAIL(parser, node, "%s has no value", what);
  else if (strlen(text_of(node)) != node->data.scalar.length)
    FAIL(parser, node, "%s holds a NUL character", what);
  else
    return text_of(node);
  return NULL;
}

static size_t find_key(const struct mapping *mapping, const char *name) {
  size_t key = 0;
  while (key < mapping->key_count && strcmp(name, mapping->keys[key]) != 0)
    key++;
  return key;
}

/* Takes a mapping's own keys, where none is taken yet. Leaves the value of its
 * merge key, if any, in `merge`. */
static int take_own_keys(struct parser *parser, const yaml_node_t *node,
                         struct mapping *mapping, const yaml_node_t **merge) {
  bool repeated[KEY_COUNT + 1] = {0};

  *merge = NULL;
  for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
       pair < node->data.mapping.pairs.top; pair++) {
    const yaml_node_t *key_node = visit(parser, pair->key);
    const char *name = key_node ? scalar(parser, key_node, "a key") : NULL;
    const yaml_node_t *value = name ? visit(parser, pair->value) : NULL;
    if (!value)
      return -1;
    if (mapping->skips_extensions && strncmp(name, "x-", 2) == 0)
      continue;

    size_t key = find_key(mapping, name);
    bool is_merge = strcmp(name, "<<") == 0;
    if (key == mapping->key_count && !is_merge)
      return FAIL(parser, key_node,
                  "unknown key \"%.64s\"; did you mean \"%s\"?", name,
                  text_nearest(name, mapping->keys, mapping->key_count));
    if (repeated[key])
      return FAIL(parser, key_node,
                  "the key \"%s\" is repeated; give it once, with a list",
                  name);
    repeated[key] = true;

    if (is_merge)
      *merge = value;
    else if (!mapping->values[key])
      mapping->values[key] = value;
  }
  return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it */
static int take_keys(struct parser *parser, const yaml_node_t *node,
                     struct mapping *mapping, int depth) {
  const yaml_node_t *merge;

  if (depth > MAX_DEPTH)
    return FAIL(parser, node, "merges nested more than %d deep", MAX_DEPTH);
  if (node->type != YAML_MAPPING_NODE)
    return FAIL(parser, node, "\"<<\" takes a mapping, or a list of them");
  if (take_own_keys(parser, node, mapping, &merge))
    return -1;
  if (!merge)
    return 0;
  if (merge->type != YAML_SEQUENCE_NODE)
    return take_keys(parser, merge, mapping, depth + 1);

  for (const yaml_node_item_t *item = merge->data.sequence.items.start;
       item < merge->data.sequence.items.top; item++) {
    const yaml_node_t *merged = visit(parser, *item);
    if (!merged || take_keys(parser, merged, mapping, depth + 1))
      return -1;
  }
  return 0;
}

static int add_value(struct parser *parser, struct filter *filter,
                     enum rule_key key, const yaml_node_t *node) {
  const char *value = scalar(parser, node, rule_key_names[key]);
  struct error error;

  if (!value)
    return -1;
  if (filter->terms.count == MAX_VALUES_PER_RULE)
    return FAIL(parser, node, "more than %d values in one rule",
                MAX_VALUES_PER_RULE);
  return filter_add(filter, key, value, &error)
             ? FAIL(parser, node, "%s", error.text)
             : 0;
}

static int add_values(struct parser *parser, struct filter *filter,
                      enum rule_key key, const yaml_node_t *node) {
  if (node->type != YAML_SEQUENCE_NODE)
    return add_value(parser, filter, key, node);

  const yaml_node_item_t *item = node->data.sequence.items.start;
  if (item == node->data.sequence.items.top)
    return FAIL(parser, node, "%s is an empty list, which nothing can match",
                rule_key_names[key]);
  for (; item < node->data.sequence.items.top; item++) {
    const yaml_node_t *value = visit(parser, *item);
    if (!value || add_value(parser, filter, key, value))
      return -1;
  }
  return 0;
}

static int add_rule(struct parser *parser, rule_list *rules,
                    const yaml_node_t *node) {
  const char *keys[KEY_COUNT] = {[KEY_SERVICE] = "service"};
  struct mapping mapping = {.keys = keys, .key_count = KEY_COUNT};

  memcpy(keys, rule_key_names, sizeof rule_key_names);
  if (node->type != YAML_MAPPING_NODE)
    return FAIL(parser, node, "expected a rule, such as \"- service: NAME\"");
  if (take_keys(parser, node, &mapping, 0))
    return -1;
  if (!mapping.values[KEY_SERVICE])
    return FAIL(parser, node, "this rule has no \"service\"");
  const char *service = scalar(parser, mapping.values[KEY_SERVICE], "service");
  if (!service)
    return -1;

  struct rule *rule = array_append(rules);
  if (rule)
    rule->service = strdup(service);
  if (!rule || !rule->service)
    return FAIL(parser, node, "out of memory");
  rule->file = parser->source.file;
  rule->line = node->start_mark.line + 1;
  for (enum rule_key key = 0; key < RULE_KEY_COUNT; key++)
    if (mapping.values[key] &&
        add_values(parser, &rule->filter, key, mapping.values[key]))
      return -1;
  return 0;
}

static int add_rules(struct parser *parser, rule_list *rules) {
  static const char *const keys[] = {"rules"};
  struct mapping top = {keys, LENGTH(keys), .skips_extensions = true};
  const yaml_node_t *root = yaml_document_get_root_node(&parser->document);

  if (!root || is_null(root))
    return 0;
  if (root->type != YAML_MAPPING_NODE)
    return FAIL(parser, root, "expected \"rules:\", then a list of rules");
  if (take_keys(parser, root, &top, 0))
    return -1;

  const yaml_node_t *list = top.values[0];
  if (!list || is_null(list))
    return 0;
  if (list->type != YAML_SEQUENCE_NODE)
    return FAIL(parser, list, "rules must be a list: start each with \"- \"");

  const yaml_node_item_t *first = list->data.sequence.items.start;
  for (const yaml_node_item_t *item = first;
       item < list->data.sequence.items.top; item++) {
    const yaml_node_t *node = visit(parser, *item);
    if (node && item - first == MAX_RULES_PER_FILE)
      return FAIL(parser, node, "more than %d rules", MAX_RULES_PER_FILE);
    if (!node || add_rule(parser, rules, node))
      return -1;
  }
  return 0;
}

int rules_parse(rule_list *rules, const char *file, const unsigned char *text,
                size_t size, struct error *error) {
  struct parser parser = {.source = {file, text, size, error}};

  if (document_load(&parser.source, &parser.document))
    return -1;
  int status = add_rules(&parser, rules);
  yaml_document_delete(&parser.document);
  return status;
}

void rules_clear(rule_list *rules) {
  for (size_t i = 0; i < rules->count; i++) {
    filter_clear(&rules->items[i].filter);
    free(rules->items[i].service);
  }
  free(rules->items);
  *rules = (rule_list){0};
}
