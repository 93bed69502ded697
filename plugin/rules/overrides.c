/* The entries of `problems`, which set the severity of what they select. */
#include "date.h"
#include "parse.h"

static int parse_until(struct walk *walk, const yaml_node_t *node,
                       int64_t *until) {
  struct error error;

  *until = INT64_MAX;
  if (!node)
    return 0;
  const char *text = scalar(walk, node, "until");
  if (!text)
    return -1;
  if (parse_date(text, until, &error))
    return FAIL(walk, node, "bad until \"%.64s\": %s", text, error.text);
  return 0;
}

int parse_override(struct walk *walk, const yaml_node_t *node,
                   struct rule_set *set) {
  struct mapping mapping = {.keys = {"severity", "until", "comment"},
                            .count = 3};

  for (size_t i = 0; i < problem_key_count; i++)
    mapping.keys[mapping.count++] = problem_keys[i].name;
  if (set->overrides.count == MAX_OVERRIDES)
    return FAIL(walk, node, "more than %d overrides", MAX_OVERRIDES);
  if (node->type != YAML_MAPPING_NODE)
    return FAIL(walk, node,
                "expected an override, such as \"- {impact: degraded, "
                "severity: warning}\"");
  if (read_mapping(walk, node, &mapping))
    return -1;
  if (!mapping_value(&mapping, "severity"))
    return FAIL(walk, node,
                "this override has no \"severity\"; add failure, warning or "
                "muted");

  struct override *override = array_append(&set->overrides);
  if (!override)
    return FAIL(walk, node, "out of memory");
  for (size_t i = 0; i < problem_key_count; i++)
    if (parse_values(walk, &mapping, &problem_keys[i], &override->filter.filter,
                     set))
      return -1;
  if (parse_until(walk, mapping_value(&mapping, "until"), &override->until))
    return -1;
  return parse_severity(walk, mapping_value(&mapping, "severity"),
                        SEVERITY_MUTED, &override->severity);
}

enum severity rule_set_severity(const struct rule_set *set,
                                const struct problem *problem,
                                int64_t unix_now) {
  FOR_EACH (override, &set->overrides)
    if (unix_now < override->until &&
        problem_filter_matches(&override->filter, problem))
      return override->severity;
  return problem->severity;
}
