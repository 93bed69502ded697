/* Keeps the rules in step with their files, and applies them. */
#include "file.h"

#include <errno.h>
#include <string.h>

struct rules_file {
  const char *path;
  byte_list bytes;
};

struct rulebook {
  rule_list rules;
  bool with_builtin;
  bool uses_default_file;
  bool uses_key[RULE_KEY_COUNT];
  bool verdicts_are_stale;
  bool needs_parsing; /* a file has changed since the last try */
  bool is_broken;
  struct error breakage;
  byte_list fresh_bytes;
  size_t file_count;
  struct rules_file files[];
};

static int parse_all(const struct rulebook *rulebook, rule_list *rules,
                     struct error *error) {
  for (size_t i = 0; i < rulebook->file_count; i++) {
    const struct rules_file *file = &rulebook->files[i];
    if (rules_parse(rules, file->path, file->bytes.items, file->bytes.count,
                    error))
      return -1;
  }

  size_t first_builtin = rules->count;
  if (rulebook->with_builtin &&
      rules_parse(rules, builtin_rules_file, builtin_rules_text,
                  builtin_rules_size, error))
    return -1;
  for (size_t i = first_builtin; i < rules->count; i++)
    rules->items[i].builtin = true;
  return 0;
}

/* All files or none, since their order decides what a rule means. */
static int replace_rules(struct rulebook *rulebook, struct error *error) {
  rule_list rules = {0};

  if (parse_all(rulebook, &rules, error)) {
    rules_clear(&rules);
    return -1;
  }
  rules_clear(&rulebook->rules);
  rulebook->rules = rules;
  rulebook->verdicts_are_stale = true;
  for (enum rule_key key = 0; key < RULE_KEY_COUNT; key++) {
    rulebook->uses_key[key] = false;
    for (size_t i = 0; i < rules.count; i++)
      rulebook->uses_key[key] |= filter_has(&rules.items[i].filter, key);
  }
  return 0;
}

struct rulebook *rulebook_new(char *const *files, size_t file_count,
                              bool builtin_rules) {
  size_t count = file_count ? file_count : 1;
  struct rulebook *rulebook =
      calloc(1, sizeof *rulebook + count * sizeof *rulebook->files);
  struct error error;

  if (!rulebook)
    return NULL;
  rulebook->with_builtin = builtin_rules;
  rulebook->uses_default_file = file_count == 0;
  rulebook->file_count = count;
  for (size_t i = 0; i < count; i++)
    rulebook->files[i].path = file_count ? files[i] : DEFAULT_RULES_FILE;
  if (replace_rules(rulebook, &error) == 0)
    return rulebook;
  rulebook_free(rulebook);
  return NULL;
}

void rulebook_free(struct rulebook *rulebook) {
  if (!rulebook)
    return;
  rules_clear(&rulebook->rules);
  for (size_t i = 0; i < rulebook->file_count; i++)
    free(rulebook->files[i].bytes.items);
  free(rulebook->fresh_bytes.items);
  free(rulebook);
}

/* Compares the bytes, since an edit can leave size and time as they were. */
static int reread(struct rulebook *rulebook, struct rules_file *file,
                  struct error *error) {
  byte_list *fresh = &rulebook->fresh_bytes;
  byte_list old = file->bytes;

  if (rules_file_read(file->path, rulebook->uses_default_file, fresh, error))
    return -1;
  if (fresh->count != old.count ||
      (old.count && memcmp(fresh->items, old.items, old.count) != 0)) {
    file->bytes = *fresh;
    *fresh = old;
    rulebook->needs_parsing = true;
  }
  return 0;
}

int rulebook_refresh(struct rulebook *rulebook, struct error *error) {
  for (size_t i = 0; i < rulebook->file_count; i++)
    if (reread(rulebook, &rulebook->files[i], error))
      return -1;

  if (rulebook->needs_parsing) {
    errno = 0;
    rulebook->is_broken = replace_rules(rulebook, &rulebook->breakage) != 0;
    /* Want of memory is no fault of the file's, so that is tried again. */
    rulebook->needs_parsing = rulebook->is_broken && errno == ENOMEM;
  }
  if (!rulebook->is_broken)
    return 0;
  *error = rulebook->breakage;
  return -1;
}

const rule_list *rulebook_rules(const struct rulebook *rulebook) {
  return &rulebook->rules;
}

bool rulebook_needs_cgroups(const struct rulebook *rulebook) {
  return rulebook->uses_key[KEY_CGROUP];
}

static const struct rule *first_match(const rule_list *rules,
                                      const struct device *device,
                                      const struct tracked_id *tracked) {
  for (size_t i = 0; i < rules->count; i++)
    if (filter_matches(&rules->items[i].filter, device, tracked))
      return &rules->items[i];
  return NULL;
}

/* Whether no rule could tell two IDs of one device apart. */
static bool are_alike(const struct rulebook *rulebook,
                      const struct tracked_id *a, const struct tracked_id *b) {
  const bool *uses = rulebook->uses_key;
  return a->id.module == b->id.module && a->process == b->process &&
         a->role == b->role && a->id.port_space == b->id.port_space &&
         a->id.local.family == b->id.local.family &&
         a->id.remote.family == b->id.remote.family &&
         (!uses[KEY_LOCAL_PORT] || a->id.local.port == b->id.local.port) &&
         (!uses[KEY_REMOTE_PORT] || a->id.remote.port == b->id.remote.port) &&
         (!uses[KEY_LOCAL_ADDRESS] ||
          address_equal(&a->id.local.address, &b->id.local.address)) &&
         (!uses[KEY_REMOTE_ADDRESS] ||
          address_equal(&a->id.remote.address, &b->id.remote.address));
}

static void classify(const struct rulebook *rulebook,
                     const struct device *device, const tracked_list *list,
                     const atomic_bool *cancelled) {
  for (size_t i = 0; i < list->count; i++) {
    struct tracked_id *tracked = &list->items[i];
    if (tracked->classified && !rulebook->verdicts_are_stale)
      continue;
    if (cancelled && atomic_load(cancelled))
      return;
    /* IDs are made in runs, so the neighbour often has the answer. */
    tracked->rule = i > 0 && are_alike(rulebook, tracked - 1, tracked)
                        ? tracked[-1].rule
                        : first_match(&rulebook->rules, device, tracked);
    tracked->classified = true;
  }
}

void rulebook_classify(struct rulebook *rulebook,
                       const struct snapshot *snapshot,
                       const atomic_bool *cancelled) {
  for (size_t i = 0; i < snapshot->device_count; i++) {
    const struct device *device = snapshot->devices[i];
    classify(rulebook, device, &device->ids, cancelled);
    classify(rulebook, device, &device->closed, cancelled);
    classify(rulebook, device, &device->bare_qps, cancelled);
  }
  rulebook->verdicts_are_stale = false;
}
