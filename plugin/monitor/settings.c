#include "rdma_cm/monitor.h"

#include <string.h>

struct settings settings_default(void) {
  return (struct settings){.builtin_rules = true,
                           .stuck_after = 60 * SECOND,
                           .tally = {.forget_after = 3600 * SECOND,
                                     .max_processes = 50,
                                     .report_ports = true,
                                     .report_owners = true}};
}

static void clear_strings(string_list *list) {
  for (size_t i = 0; i < list->count; i++)
    free(list->items[i]);
  free(list->items);
}

void settings_clear(struct settings *settings) {
  clear_strings(&settings->rules_files);
  clear_strings(&settings->tally.always_report);
  selection_clear(&settings->devices);
  regex_free(settings->tally.cgroup_name);
  *settings = (struct settings){0};
}

int settings_add_string(string_list *list, const char *text,
                        struct error *error) {
  char *copy = array_reserve(list, list->count + 1) ? NULL : strdup(text);
  if (!copy)
    return error_set(error, "out of memory");
  list->items[list->count++] = copy;
  return 0;
}

int settings_set_cgroup_name(regex_t **cgroup_name, const char *pattern,
                             struct error *error) {
  regex_t *regex = regex_new(pattern, error);
  if (!regex)
    return -1;
  if (regex->re_nsub == 0) {
    regex_free(regex);
    return error_set(error,
                     "\"%s\" needs a group in parentheses, to name the subject",
                     pattern);
  }
  regex_free(*cgroup_name);
  *cgroup_name = regex;
  return 0;
}
