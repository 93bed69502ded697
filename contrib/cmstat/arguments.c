#include "arguments.h"

#include "messages.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Those without a letter. The filters follow FLAG_FILTER. */
enum { FLAG_NO_BUILTIN_RULES = UCHAR_MAX + 1, FLAG_CHECK, FLAG_FILTER };

static const struct flag {
  const char *name;
  int code;
  const char *value;
  const char *help;
} flags[] = {
    {"json", 'J', NULL, "print JSON"},
    {"output", 'o', "[+]LIST", "show these columns; with +, add them"},
    {"noheadings", 'n', NULL, "leave out the table's heading"},
    {"summary", 's', NULL, "count by service and state"},
    {"watch", 'w', "SECONDS", "repeat, with each ID's time in its state"},
    {"qp", 'q', NULL, "add QP states, and QPs that have no ID"},
    {"explain", 'e', NULL, "add the rule that named each ID"},
    {"rules", 'r', "FILE", "use this file, not " ETC_RULES_FILE},
    {"no-builtin-rules", FLAG_NO_BUILTIN_RULES, NULL,
     "as with BuiltinRules false"},
    {"check", FLAG_CHECK, "FILE", "check a rules file, and exit"},
    {"help", 'h', NULL, "show this help"},
    {"version", 'V', NULL, "show the version"},
};

#define PUSH(array, item)                                                      \
  (allocated(array_append(array)), (array)->items[(array)->count - 1] = (item))

/* A key's name, with dashes. */
static const char *filter_flag(size_t index) {
  static char names[MAX_KEYS][32];
  snprintf(names[index], sizeof names[index], "%s", filter_keys[index].name);
  for (char *next = names[index]; (next = strchr(next, '_'));)
    *next = '-';
  return names[index];
}

static _Noreturn void show_help(void) {
  puts("Usage: rdma-cmstat [OPTION]... [FILTER]...\n"
       "List RDMA connections and listeners, with their owners and services.\n"
       "\nOptions:");
  for (size_t i = 0; i < LENGTH(flags); i++) {
    const struct flag *flag = &flags[i];
    char letter[] = {'-', (char)flag->code, ',', '\0'};
    char usage[64];

    snprintf(usage, sizeof usage, "%s %s", flag->name,
             flag->value ? flag->value : "");
    printf("  %-3s --%-20s %s\n", flag->code <= UCHAR_MAX ? letter : "", usage,
           flag->help);
  }
  puts("\nFilters (a row must pass each; repeat one for alternatives):");
  for (size_t i = 0; i < filter_key_count; i++)
    printf("      --%-20s %s\n", filter_flag(i), filter_keys[i].help);
  puts("\nColumns:");
  for (size_t i = 0; i < COLUMN_COUNT; i++)
    printf("  %-16s %s\n", columns[i].name, columns[i].help);
  puts("\nA LIST is separated by commas. See rdma-cmstat(8).");
  exit(EXIT_SUCCESS);
}

static uint32_t parse_word(const char *what, const char *word,
                           const char *const *words, size_t count) {
  int found = vocabulary_find(word, words, count);
  if (found < 0)
    die(EXIT_USAGE, "unknown %s \"%s\"; did you mean \"%s\"?", what, word,
        text_nearest(word, words, count));
  return (uint32_t)found;
}

static nanoseconds parse_seconds(const char *text) {
  char *end;
  double seconds = strtod(text, &end);
  if (*end || !(seconds >= 0.01 && seconds <= 86400))
    die(EXIT_USAGE, "--watch: expected seconds from 0.01 to 86400, not \"%s\"",
        text);
  return (nanoseconds)(seconds * (double)SECOND);
}

static void add_filters(struct wanted *wanted, size_t index, char *values) {
  static const char *const names[] = {"service", "module", "process", "cgroup",
                                      "device"};
  const struct key *key = &filter_keys[index];
  struct error error;

  /* A name may hold a comma. */
  bool is_name = vocabulary_find(key->name, names, LENGTH(names)) >= 0;
  for (char *value; (value = strsep(&values, is_name ? "" : ","));) {
    if (filter_add(&wanted->filter, key, value, &error))
      die(EXIT_USAGE, "--%s: %s", filter_flag(index), error.text);
    if (key == key_named("device"))
      PUSH(&wanted->devices, value);
    if (key == key_named("service"))
      PUSH(&wanted->services, value);
    if (key == key_named("port"))
      PUSH(&wanted->ports, value);
  }
}

bool arguments_show(const struct arguments *arguments, enum column column) {
  for (size_t i = 0; i < arguments->columns.count; i++)
    if (arguments->columns.items[i] == column)
      return true;
  return false;
}

static void show(struct arguments *arguments, enum column column) {
  if (!arguments_show(arguments, column))
    PUSH(&arguments->columns, column);
}

static void show_defaults(struct arguments *arguments) {
  static const enum column table[] = {COLUMN_LINK,  COLUMN_STATE,
                                      COLUMN_LOCAL, COLUMN_REMOTE,
                                      COLUMN_OWNER, COLUMN_SERVICE};

  for (enum column column = COLUMN_DEVICE;
       arguments->json && column <= COLUMN_NETDEV; column++)
    show(arguments, column);
  for (size_t i = 0; !arguments->json && i < LENGTH(table); i++)
    show(arguments, table[i]);
  if (arguments->qps) {
    show(arguments, COLUMN_QPN);
    show(arguments, COLUMN_QP_STATE);
  }
  if (arguments->watch)
    show(arguments, COLUMN_AGE);
}

static void choose_columns(struct arguments *arguments, char *list) {
  const char *names[COLUMN_COUNT];
  for (size_t i = 0; i < COLUMN_COUNT; i++)
    names[i] = columns[i].name;

  if (list && arguments->summary)
    die(EXIT_USAGE, "--summary has columns of its own; leave out --output");
  if (!list || *list == '+')
    show_defaults(arguments);
  if (list && *list == '+')
    list++;
  for (char *name; (name = strsep(&list, ","));)
    show(arguments, parse_word("column", name, names, COLUMN_COUNT));
  if (arguments->explain)
    show(arguments, COLUMN_RULE);
}

/* Gives the next flag's code, or -1. */
static int next_flag(int argc, char **argv) {
  struct option options[LENGTH(flags) + MAX_KEYS + 1] = {0};
  char letters[2 * LENGTH(flags) + 2] = ":";
  size_t used = 1;

  for (size_t i = 0; i < LENGTH(flags); i++) {
    options[i] = (struct option){flags[i].name, flags[i].value != NULL, NULL,
                                 flags[i].code};
    if (flags[i].code <= UCHAR_MAX)
      letters[used++] = (char)flags[i].code;
    if (flags[i].code <= UCHAR_MAX && flags[i].value)
      letters[used++] = ':';
  }
  for (size_t i = 0; i < filter_key_count; i++)
    options[LENGTH(flags) + i] = (struct option){
        filter_flag(i), required_argument, NULL, FLAG_FILTER + (int)i};

  int before = optind;
  int code = getopt_long(argc, argv, letters, options, NULL);
  if (code == ':')
    die(EXIT_USAGE, "%s needs a value; try --help", argv[optind - 1]);
  if (code == '?') /* within -abc, optind has not moved on */
    die(EXIT_USAGE, "unknown or ambiguous option %s; try --help",
        argv[optind == before ? optind : optind - 1]);
  return code;
}

void arguments_parse(struct arguments *arguments, int argc, char **argv) {
  char *column_list = NULL;

  for (int code; (code = next_flag(argc, argv)) != -1;) {
    switch (code) {
    case 'J':
      arguments->json = true;
      break;
    case 'o':
      column_list = optarg;
      break;
    case 'n':
      arguments->no_headings = true;
      break;
    case 's':
      arguments->summary = true;
      break;
    case 'w':
      arguments->watch = parse_seconds(optarg);
      break;
    case 'q':
      arguments->qps = true;
      break;
    case 'e':
      arguments->explain = true;
      break;
    case 'r':
      PUSH(&arguments->rules_files, optarg);
      break;
    case FLAG_NO_BUILTIN_RULES:
      arguments->no_builtin_rules = true;
      break;
    case FLAG_CHECK:
      PUSH(&arguments->files_to_check, optarg);
      break;
    case 'h':
      show_help();
    case 'V':
      puts("rdma-cmstat (" PACKAGE_NAME ") " PACKAGE_VERSION);
      exit(EXIT_SUCCESS);
    default:
      add_filters(&arguments->wanted, (size_t)(code - FLAG_FILTER), optarg);
    }
  }
  if (optind < argc)
    die(EXIT_USAGE, "unexpected argument \"%s\"; try --help", argv[optind]);
  choose_columns(arguments, column_list);
}

void arguments_clear(struct arguments *arguments) {
  filter_clear(&arguments->wanted.filter);
  free(arguments->wanted.devices.items);
  free(arguments->wanted.services.items);
  free(arguments->wanted.ports.items);
  free(arguments->columns.items);
  free(arguments->rules_files.items);
  free(arguments->files_to_check.items);
}
