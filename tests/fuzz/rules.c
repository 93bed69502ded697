/* Fuzzes the rules loader, and matches what it accepts against a few IDs. */
#include "rdma_cm/rules.h"

#include <string.h>

static void match(const rule_list *rules) {
  static char cgroups[] = "/system.slice/job_1\0/\0";
  static struct process process = {1, "python3", cgroups, sizeof cgroups - 1};
  static const struct device device = {.info.name = "mlx5_0"};
  static const struct tracked_id ids[] = {
      {.id = {.module = "nvme-rdma", .local = {.family = FAMILY_IPV4}}},
      {.id = {.remote = {.family = FAMILY_IPV6}}, .process = &process},
  };
  for (size_t i = 0; i < rules->count; i++)
    for (size_t j = 0; j < LENGTH(ids); j++)
      filter_matches(&rules->items[i].filter, &device, &ids[j]);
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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rule_list rules = {0};
  struct error error = {""};

  if (rules_parse(&rules, "f", data, size, &error))
    check_message(error.text);
  else
    match(&rules);
  rules_clear(&rules);
  return 0;
}
