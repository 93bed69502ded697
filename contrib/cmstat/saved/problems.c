/* The problems of many hosts: for --health, folded by their ids. */
#include "saved/saved.h"

#include <stdio.h>

/* It has the words of the host where it is gravest. */
struct folded {
  struct problem problem;
  const char *host;
  string_list hosts;
};

struct reader {
  const struct arguments *arguments;
  struct saved saved;
  struct map folded; /* by id; for a history, each problem by its number */
  struct known known;
  bool lacks_names; /* what --health saves has only problems */
  struct answer answer;
};

static void add_name(string_list *list, const char *name) {
  if (name && !strings_add(list, name))
    die(EXIT_FAILURE, "out of memory");
}

static string_list names_in(const json_t *object, const char *key) {
  string_list list = {0};

  FOR_EACH_ITEM (name, json_object_get(object, key))
    add_name(&list, json_string_value(name));
  return list;
}

static void copy_text(char *out, size_t size, const json_t *object,
                      const char *key) {
  snprintf(out, size, "%s", text_in(object, key) ? text_in(object, key) : "");
}

/* A kind that this version does not know is one that it cannot read. */
static struct problem problem_in(const json_t *object) {
  struct problem problem = {
      .kind =
          (enum problem_kind)word_in(object, "kind", problem_kind_names,
                                     PROBLEM_KIND_COUNT, PROBLEM_UNREADABLE),
      .severity = (enum severity)word_in(object, "severity", severity_names,
                                         SEVERITY_COUNT, SEVERITY_FAILURE),
      .impact = (enum impact)word_in(object, "impact", impact_names,
                                     IMPACT_COUNT, IMPACT_NONE),
      .cause = (enum cause)word_in(object, "cause", cause_names, CAUSE_COUNT,
                                   CAUSE_NONE),
      .since = parse_time(text_in(object, "since")),
      .is_open = json_is_true(json_object_get(object, "open")),
      .services = names_in(object, "services"),
      .sessions = names_in(object, "sessions"),
      .targets = names_in(object, "targets"),
      .volumes = names_in(object, "volumes"),
      .mounts = names_in(object, "mounts"),
      .peers = names_in(object, "peers")};

  copy_text(problem.id, sizeof problem.id, object, "id");
  copy_text(problem.message, sizeof problem.message, object, "message");
  copy_text(problem.peer, sizeof problem.peer, object, "peer");
  copy_text(problem.link, sizeof problem.link, object, "link");
  /* Version 1.1 saved one service, and no id. */
  if (!problem.services.count)
    add_name(&problem.services, text_in(object, "service"));
  if (!problem.id[0])
    problem_id(problem.kind,
               problem.kind == PROBLEM_SESSION_DOWN ? problem.peer
               : problem.link[0]                    ? problem.link
                                                    : problem.message,
               problem.id);
  return problem;
}

static void clear(struct problem *problem) {
  strings_clear(&problem->services);
  strings_clear(&problem->sessions);
  strings_clear(&problem->targets);
  strings_clear(&problem->volumes);
  strings_clear(&problem->mounts);
  strings_clear(&problem->peers);
  strings_clear(&problem->volume_names);
}

static int compare_gravity(const struct problem *a, const struct problem *b) {
  int order = COMPARE(a->severity, b->severity);
  return order ? order : COMPARE(a->impact, b->impact);
}

static void fold(struct reader *reader, struct problem *problem,
                 const char *host) {
  struct folded *folded = allocated(map_get(
      &reader->folded, problem->id, strlen(problem->id), sizeof *folded));

  add_name(&folded->hosts, host);
  if (folded->host && compare_gravity(problem, &folded->problem) <= 0)
    return;
  struct problem replaced = folded->problem;
  folded->problem = *problem;
  folded->host = host;
  *problem = replaced;
}

/* A filter may name a volume by its mount, its path or a map above it. */
static void add_volume_names(struct problem *problem, const json_t *root) {
  struct names volumes = {0};

  names_add_all(&volumes, &problem->volumes);
  FOR_EACH (name, &problem->volumes)
    add_name(&problem->volume_names, *name);
  FOR_EACH (name, &problem->mounts)
    add_name(&problem->volume_names, *name);
  FOR_EACH_ITEM (volume, json_object_get(root, "volumes")) {
    const char *name = text_in(volume, "name");

    if (name && map_find(&volumes.seen, name, strlen(name) + 1))
      FOR_EACH_ITEM (alias, json_object_get(volume, "names"))
        add_name(&problem->volume_names, json_string_value(alias));
  }
  if (problem->volume_names.count)
    add_name(&problem->volume_names, "");
  names_clear(&volumes);
}

static void take_problem(const struct saved_file *file, const json_t *object) {
  struct reader *reader = file->context;
  struct problem problem = problem_in(object);

  add_volume_names(&problem, file->root);
  know_problem(&reader->known, &problem);
  if (problem_filter_matches(&reader->arguments->problem_filter, &problem))
    fold(reader, &problem, file->host);
  clear(&problem);
}

static void take_file(const struct saved_file *file) {
  struct reader *reader = file->context;

  if (!file->is_asked_for)
    return;
  if (text_in(file->root, "error"))
    error_set(&reader->answer.blindness, "%s: %s", file->host,
              text_in(file->root, "error"));
  reader->lacks_names |= !json_object_get(file->root, "volumes");
  know_saved_host(&reader->known, file->root);
  for_each_saved_item(file, take_problem);
}

static int gravest_first(const void *a_pointer, const void *b_pointer) {
  const struct listed_problem *a = a_pointer;
  const struct listed_problem *b = b_pointer;
  int order = compare_gravity(b->problem, a->problem);

  order = order ? order : COMPARE(b->hosts->count, a->hosts->count);
  return order ? order : strcmp(a->problem->id, b->problem->id);
}

int tell_saved_problems(const struct arguments *arguments) {
  struct reader reader = {.arguments = arguments};
  struct answer *answer = &reader.answer;

  read_saved_files(&reader.saved, arguments, "problems", take_file, &reader);
  FOR_EACH_VALUE (struct folded, folded, &reader.folded) {
    strings_sort(&folded->hosts);
    PUSH(&answer->problems,
         (struct listed_problem){&folded->problem, folded->host,
                                 .hosts = &folded->hosts});
  }
  array_sort(&answer->problems, gravest_first);
  if (!why_files_fall_short(&reader.saved, &answer->blindness) &&
      !answer->blindness.text[0] && !reader.lacks_names)
    why_unknown(&reader.known, arguments, &answer->blindness);
  size_t hosts = map_count(&reader.saved.hosts);
  error_set(&answer->summary, "%zu host%s", hosts, plural(hosts));
  answer_settle(answer);
  int status = print_answer(answer, arguments->json);

  FOR_EACH_VALUE (struct folded, folded, &reader.folded) {
    clear(&folded->problem);
    strings_clear(&folded->hosts);
  }
  map_clear(&reader.folded);
  answer_clear(answer);
  known_clear(&reader.known);
  saved_clear(&reader.saved);
  return status;
}

static void take_past_problem(const struct saved_file *file,
                              const json_t *object) {
  struct reader *reader = file->context;
  const json_t *seconds = json_object_get(object, "seconds");
  struct problem problem = problem_in(object);

  add_volume_names(&problem, file->root);
  if (!problem_filter_matches(&reader->arguments->problem_filter, &problem)) {
    clear(&problem);
    return;
  }
  size_t number = map_count(&reader->folded);
  struct problem *kept =
      allocated(map_get(&reader->folded, &number, sizeof number, sizeof *kept));
  *kept = problem;
  PUSH(&reader->answer.problems,
       (struct listed_problem){
           kept, file->host, .until = parse_time(text_in(object, "until")),
           .seconds =
               json_is_integer(seconds) ? json_integer_value(seconds) : -1,
           .was_muted = json_is_true(json_object_get(object, "muted"))});
}

static void take_history(const struct saved_file *file) {
  if (file->is_asked_for)
    for_each_saved_item(file, take_past_problem);
}

static int oldest_first(const void *a_pointer, const void *b_pointer) {
  const struct listed_problem *a = a_pointer;
  const struct listed_problem *b = b_pointer;
  int order = COMPARE(a->problem->since, b->problem->since);

  return order ? order : strverscmp(a->host, b->host);
}

int tell_saved_history(struct arguments *arguments) {
  struct reader reader = {.arguments = arguments};

  read_saved_files(&reader.saved, arguments, "history", take_history, &reader);
  array_sort(&reader.answer.problems, oldest_first);
  print_history(&reader.answer.problems, arguments);
  int status = reader.saved.refused ? EXIT_FAILURE : EXIT_SUCCESS;

  FOR_EACH_VALUE (struct problem, problem, &reader.folded)
    clear(problem);
  map_clear(&reader.folded);
  answer_clear(&reader.answer);
  saved_clear(&reader.saved);
  return status;
}
