/* Fuzzes the rules loader and each key's parser, and matches what they accept
 * against a few IDs and a problem. */
#include "rdma_cm/rules.h"

#include <string.h>

static void match(const struct filter *filter) {
  static const char cgroups[] = "/system.slice/job_1\0/\0";
  static const struct process process = {.pid = 1,
                                         .name = "python3",
                                         .cgroups = cgroups,
                                         .cgroups_size = sizeof cgroups - 1};
  static const struct candidate candidates[] = {
      {.id = {.module = "nvme-rdma", .local = {.family = FAMILY_IPV4}},
       .device = "mlx5_0",
       .service = "nvmeof-host",
       .targets = {"nqn.a", sizeof "nqn.a"},
       .volumes = {"nvme0n1\0/mnt", sizeof "nvme0n1\0/mnt"}},
      {.id = {.remote = {.family = FAMILY_IPV6}}, .process = &process},
  };
  for (size_t i = 0; i < LENGTH(candidates); i++)
    filter_matches(filter, &candidates[i]);
}

static void match_problem(const struct rule_set *set) {
  static char name[] = "a";
  static char *names[] = {name};
  static const struct problem problem = {.impact = IMPACT_DEGRADED,
                                         .peer = "192.0.2.7",
                                         .link = "mlx5_0@a/1",
                                         .services = {names, 1, 1},
                                         .targets = {names, 1, 1},
                                         .volumes = {names, 1, 1}};
  if (rule_set_severity(set, &problem, 0) >= SEVERITY_COUNT)
    abort();
}

/* One printable line, which begins with the place. */
static void check_message(const char *text) {
  size_t place = strspn(text, "f0123456789:");
  if (place < strlen("f:1:1:") || text[place] != ' ' || !text[place + 1])
    abort();
  for (; *text; text++)
    if ((unsigned char)*text < ' ')
      abort();
}

/* Any text is a name, however it has been typed: at worst it draws a warning.
 */
static void check_as_a_name(const uint8_t *data, size_t size) {
  char *name = strndup((const char *)data, size);
  struct error message;

  for (size_t i = 0; i < filter_key_count && name && *name; i++) {
    struct filter filter = {0};
    if (filter_add(&filter, &filter_keys[i], name, &message) < 0 &&
        key_takes_names(&filter_keys[i]))
      abort();
    match(&filter);
    filter_clear(&filter);
  }
  free(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  struct rule_set set = {0};
  struct error error = {""};

  if (rule_set_parse(&set, &(struct rules_text){"f", data, size, false}, 1,
                     &error))
    check_message(error.text);
  FOR_EACH (rule, &set.rules)
    match(&rule->filter);
  FOR_EACH (expectation, &set.expectations)
    match(&expectation->filter);
  match_problem(&set);
  FOR_EACH (warning, &set.warnings)
    check_message(*warning);
  rule_set_clear(&set);
  check_as_a_name(data, size);
  return 0;
}
