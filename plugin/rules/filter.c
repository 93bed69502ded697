/* The keys of a rule: what each takes, and what it matches. */
#include "rdma_cm/rules.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

enum { KERNEL_NAME_LENGTH = 15, IPV4_BITS = 32, IPV6_BITS = 128 };

const char *const rule_key_names[RULE_KEY_COUNT] = {
    [KEY_ROLE] = "role",
    [KEY_PORT_SPACE] = "port_space",
    [KEY_LOCAL_PORT] = "local_port",
    [KEY_REMOTE_PORT] = "remote_port",
    [KEY_LOCAL_ADDRESS] = "local_address",
    [KEY_REMOTE_ADDRESS] = "remote_address",
    [KEY_MODULE] = "module",
    [KEY_PROCESS] = "process",
    [KEY_DEVICE] = "device",
    [KEY_CGROUP] = "cgroup",
};

struct term {
  enum rule_key key;
  char *pattern; /* for names */
  bool is_glob;
  unsigned low; /* for ports, roles and port spaces */
  unsigned high;
  struct address prefix;
  unsigned prefix_bits;
};

static int parse_word(struct term *term, const char *value,
                      const char *const *words, size_t count,
                      struct error *error) {
  int found = vocabulary_find(value, words, count);
  if (found >= 0) {
    term->low = term->high = (unsigned)found;
    return 0;
  }

  char choices[64] = "";
  for (size_t i = 0, used = 0; i < count; i++, used = strlen(choices))
    snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "",
             words[i]);
  return error_set(error,
                   "unknown %s \"%.64s\"; did you mean \"%s\"? (one of: %s)",
                   rule_key_names[term->key], value,
                   text_nearest(value, words, count), choices);
}

/* Reads decimal digits and the blanks around them, and moves past. */
static bool take_number(const char **text, unsigned most, unsigned *number) {
  const char *digits = *text + strspn(*text, " ");
  char *end;

  if (!isdigit((unsigned char)*digits))
    return false;
  unsigned long value = strtoul(digits, &end, 10);
  *text = end + strspn(end, " ");
  *number = (unsigned)value;
  return value <= most;
}

static int parse_ports(struct term *term, const char *value,
                       struct error *error) {
  const char *rest = value;

  bool valid = take_number(&rest, UINT16_MAX, &term->low);
  term->high = term->low;
  if (valid && *rest == '-') {
    rest++;
    valid = take_number(&rest, UINT16_MAX, &term->high);
  }
  if (!valid || *rest || term->high == 0 || term->low > term->high)
    return error_set(error,
                     "bad %s \"%.64s\": expected a port from 1 to 65535, or a "
                     "range such as 4420-4430",
                     rule_key_names[term->key], value);
  return 0;
}

static int parse_prefix(struct term *term, const char *value,
                        struct error *error) {
  const char *start = value + strspn(value, " ");
  size_t length = strcspn(start, "/ ");
  const char *rest = start + length + strspn(start + length, " ");
  char address[ADDRESS_TEXT_SIZE + 1]; /* so that too long stays invalid */
  struct in_addr ipv4;
  unsigned most = IPV6_BITS;

  snprintf(address, sizeof address, "%.*s", (int)length, start);
  bool valid = inet_pton(AF_INET6, address, term->prefix.bytes) == 1;
  if (inet_pton(AF_INET, address, &ipv4) == 1) {
    term->prefix = address_from_ipv4(&ipv4);
    most = IPV4_BITS;
    valid = true;
  }
  if (!valid || (*rest && *rest != '/'))
    return error_set(error,
                     "bad %s \"%.64s\": expected an IPv4 or IPv6 address, or a "
                     "prefix such as 10.20.0.0/16",
                     rule_key_names[term->key], value);

  unsigned bits = most;
  if (*rest++ == '/' && (!take_number(&rest, most, &bits) || *rest))
    return error_set(error,
                     "bad %s \"%.64s\": the prefix length must be from 0 to %u",
                     rule_key_names[term->key], value, most);
  term->prefix_bits = bits + IPV6_BITS - most;
  return 0;
}

/* In brackets a dash makes a range, so it stays. */
static void dashes_to_underscores(char *text) {
  for (bool in_brackets = false; *text; text++) {
    if (*text == '[' || *text == ']')
      in_brackets = *text == '[';
    if (*text == '-' && !in_brackets)
      *text = '_';
  }
}

static int parse_pattern(struct term *term, const char *value,
                         struct error *error) {
  size_t literal_length = strcspn(value, "*?[\\");
  bool is_cut =
      term->key == KEY_PROCESS && literal_length >= KERNEL_NAME_LENGTH;

  if (!*value)
    return error_set(error, "%s is empty", rule_key_names[term->key]);
  if (term->key == KEY_MODULE && strchr(value, ','))
    return error_set(
        error, "bad module \"%.64s\": write several as a list, such as [a, b]",
        value);
  term->pattern = is_cut ? strndup(value, KERNEL_NAME_LENGTH) : strdup(value);
  if (!term->pattern)
    return error_set(error, "out of memory");
  term->is_glob = !is_cut && value[literal_length];
  if (term->key == KEY_MODULE)
    dashes_to_underscores(term->pattern);
  return 0;
}

static int parse_term(struct term *term, const char *value,
                      struct error *error) {
  switch (term->key) {
  case KEY_ROLE:
    return parse_word(term, value, role_names, ROLE_COUNT, error);
  case KEY_PORT_SPACE:
    return parse_word(term, value, port_space_names, SPACE_UNKNOWN, error);
  case KEY_LOCAL_PORT:
  case KEY_REMOTE_PORT:
    return parse_ports(term, value, error);
  case KEY_LOCAL_ADDRESS:
  case KEY_REMOTE_ADDRESS:
    return parse_prefix(term, value, error);
  default:
    return parse_pattern(term, value, error);
  }
}

/* Finds the end of a key's terms. */
static int compare_after(const void *key, const void *term) {
  return *(const enum rule_key *)key >= ((const struct term *)term)->key ? 1
                                                                         : -1;
}

int filter_add(struct filter *filter, enum rule_key key, const char *value,
               struct error *error) {
  struct term term = {.key = key};

  if (parse_term(&term, value, error))
    return -1;
  size_t place = array_lower_bound(&filter->terms, &key, compare_after);
  struct term *slot = array_insert(&filter->terms, place);
  if (!slot) {
    free(term.pattern);
    return error_set(error, "out of memory");
  }
  *slot = term;
  return 0;
}

bool filter_has(const struct filter *filter, enum rule_key key) {
  size_t end = array_lower_bound(&filter->terms, &key, compare_after);
  return end > 0 && filter->terms.items[end - 1].key == key;
}

void filter_clear(struct filter *filter) {
  for (size_t i = 0; i < filter->terms.count; i++)
    free(filter->terms.items[i].pattern);
  free(filter->terms.items);
  *filter = (struct filter){0};
}

static bool in_range(const struct term *term, unsigned value) {
  return value >= term->low && value <= term->high;
}

static bool in_prefix(const struct term *term, const struct endpoint *end) {
  size_t bytes = term->prefix_bits / 8;
  unsigned bits = term->prefix_bits % 8;

  /* IPv4 is held as IPv6, but ::/0 is not meant to take it. */
  if (end->family == FAMILY_NONE ||
      (end->family == FAMILY_IPV4 && term->prefix_bits < IPV6_BITS - IPV4_BITS))
    return false;
  return memcmp(term->prefix.bytes, end->address.bytes, bytes) == 0 &&
         (bits == 0 ||
          (term->prefix.bytes[bytes] ^ end->address.bytes[bytes]) >>
                  (8 - bits) ==
              0);
}

static bool matches_name(const struct term *term, const char *name) {
  return term->is_glob ? fnmatch(term->pattern, name, 0) == 0
                       : strcmp(term->pattern, name) == 0;
}

static bool matches_module(const struct term *term, const char *module) {
  char name[64];
  if (!strchr(module, '-'))
    return matches_name(term, module);
  snprintf(name, sizeof name, "%s", module);
  dashes_to_underscores(name);
  return matches_name(term, name);
}

static bool matches_cgroup(const struct term *term,
                           const struct process *process) {
  FOR_EACH_CGROUP (path, process)
    if (matches_name(term, path))
      return true;
  return false;
}

static bool matches(const struct term *term, const struct device *device,
                    const struct tracked_id *tracked) {
  const struct cm_id *id = &tracked->id;

  switch (term->key) {
  case KEY_ROLE:
    return !tracked->is_bare_qp && in_range(term, tracked->role);
  case KEY_PORT_SPACE:
    return in_range(term, id->port_space);
  case KEY_LOCAL_PORT:
    return id->local.family != FAMILY_NONE && in_range(term, id->local.port);
  case KEY_REMOTE_PORT:
    return id->remote.family != FAMILY_NONE && in_range(term, id->remote.port);
  case KEY_LOCAL_ADDRESS:
    return in_prefix(term, &id->local);
  case KEY_REMOTE_ADDRESS:
    return in_prefix(term, &id->remote);
  case KEY_MODULE:
    return id->module && matches_module(term, id->module);
  case KEY_PROCESS:
    return tracked->process && matches_name(term, tracked->process->name);
  case KEY_DEVICE:
    return matches_name(term, device->info.name);
  default:
    return tracked->process && matches_cgroup(term, tracked->process);
  }
}

bool filter_matches(const struct filter *filter, const struct device *device,
                    const struct tracked_id *tracked) {
  const struct term *terms = filter->terms.items;

  for (size_t i = 0; i < filter->terms.count;) {
    enum rule_key key = terms[i].key;
    bool matched = false;
    for (; i < filter->terms.count && terms[i].key == key; i++)
      matched = matched || matches(&terms[i], device, tracked);
    if (!matched)
      return false;
  }
  return true;
}
