#include "options.h"

/* collectd's cf_util_get_* let fractions and negative numbers through. */
#define MAX_COUNT 1000000
#define MAX_SECONDS 1e9

typedef int option_setter(void *field, const oconfig_value_t *value,
                          struct error *error);

static int set_flag(void *field, const oconfig_value_t *value,
                    struct error *error) {
  static const char *const words[] = {"false", "true", "no",
                                      "yes",   "off",  "on"};
  int word = value->type == OCONFIG_TYPE_STRING
                 ? vocabulary_find(value->value.string, words, LENGTH(words))
                 : -1;

  if (value->type != OCONFIG_TYPE_BOOLEAN && word < 0)
    return error_set(error, "expected true or false");
  *(bool *)field = word < 0 ? value->value.boolean : word % 2;
  return 0;
}

static bool is_number_up_to(const oconfig_value_t *value, double most) {
  return value->type == OCONFIG_TYPE_NUMBER && value->value.number >= 0 &&
         value->value.number <= most;
}

static int set_count(void *field, const oconfig_value_t *value,
                     struct error *error) {
  if (!is_number_up_to(value, MAX_COUNT) ||
      (double)(size_t)value->value.number < value->value.number)
    return error_set(error, "expected a whole number from 0 to %d", MAX_COUNT);
  *(size_t *)field = (size_t)value->value.number;
  return 0;
}

static int set_seconds(void *field, const oconfig_value_t *value,
                       struct error *error) {
  if (!is_number_up_to(value, MAX_SECONDS))
    return error_set(error, "expected a number of seconds from 0 to %.0f",
                     MAX_SECONDS);
  *(nanoseconds *)field = (nanoseconds)(value->value.number * (double)SECOND);
  return 0;
}

static int check_string(const oconfig_value_t *value, struct error *error) {
  return value->type == OCONFIG_TYPE_STRING && value->value.string[0]
             ? 0
             : error_set(error, "expected a string in quotes, not empty");
}

static int add_string(void *field, const oconfig_value_t *value,
                      struct error *error) {
  return check_string(value, error)
             ? -1
             : settings_add_string(field, value->value.string, error);
}

static int add_selector(void *field, const oconfig_value_t *value,
                        struct error *error) {
  return check_string(value, error)
             ? -1
             : selection_add(field, value->value.string, error);
}

static int set_cgroup_name(void *field, const oconfig_value_t *value,
                           struct error *error) {
  return check_string(value, error)
             ? -1
             : settings_set_cgroup_name(field, value->value.string, error);
}

#define AT(member) offsetof(struct settings, member)

static const struct option {
  const char *name;
  option_setter *set;
  size_t offset;
  bool takes_several;
} options[] = {
    {"RulesFile", add_string, AT(rules_files), true},
    {"BuiltinRules", set_flag, AT(builtin_rules), false},
    {"AlwaysReport", add_string, AT(tally.always_report), true},
    {"Device", add_selector, AT(devices), true},
    {"IgnoreSelected", set_flag, AT(devices.ignore_selected), false},
    {"ReportPorts", set_flag, AT(tally.report_ports), false},
    {"ReportOwners", set_flag, AT(tally.report_owners), false},
    {"MaxProcesses", set_count, AT(tally.max_processes), false},
    {"ForgetAfter", set_seconds, AT(tally.forget_after), false},
    {"StuckAfter", set_seconds, AT(stuck_after), false},
    {"ReportQueuePairs", set_flag, AT(tally.report_qps), false},
    {"CgroupName", set_cgroup_name, AT(tally.cgroup_name), false},
    {"MaxPeers", set_count, AT(tally.max_peers), false},
};

static int apply(const struct option *option, struct settings *settings,
                 const oconfig_item_t *item, struct error *error) {
  if (item->children_num > 0)
    return error_set(error, "expected a value, not a block");
  if (item->values_num < 1 || (item->values_num > 1 && !option->takes_several))
    return error_set(error, "expected one value, not %d", item->values_num);
  for (int i = 0; i < item->values_num; i++)
    if (option->set((char *)settings + option->offset, &item->values[i], error))
      return -1;
  return 0;
}

int option_apply(struct settings *settings, const oconfig_item_t *item,
                 struct error *error) {
  const char *names[LENGTH(options)];
  struct error cause;

  for (size_t i = 0; i < LENGTH(options); i++)
    names[i] = options[i].name;
  int found = vocabulary_find(item->key, names, LENGTH(names));
  if (found < 0)
    return error_set(error, "unknown option \"%s\"; did you mean \"%s\"?",
                     item->key, text_nearest(item->key, names, LENGTH(names)));
  if (apply(&options[found], settings, item, &cause))
    return error_set(error, "option %s: %s", names[found], cause.text);
  return 0;
}
