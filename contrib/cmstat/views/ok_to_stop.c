/* --ok-to-stop: whether every volume keeps a usable path without some peers,
 * devices or ports. It looks only at the rows of --volumes, so this host and
 * saved ones get the same answer. */
#include "saved/saved.h"

#include "base/words.h"

#include <time.h>

/* What one path, or the best of a volume's, would be worth. */
enum outlook { LOST, ON_STANDBY, UNREAD, UNTRACED, KEPT };

static const char *const outlook_words[KEPT] = {
    [LOST] = "would stop: it has no other usable path",
    [ON_STANDBY] = "may stop: the target takes no I/O on its other path now",
    [UNREAD] = "may stop: the state of its other path is not known",
    [UNTRACED] = "may stop: its other path may lead the same way"};

struct question {
  struct arguments *arguments;
  ARRAY(struct stopped {
    char *name;
    struct filter filter;
    bool is_peer;
    bool is_used;
  })
  stopped;
  ARRAY(struct fate {
    const struct row *volume;
    enum outlook outlook;
    bool is_touched;
    const char *words; /* NULL if it goes on */
  })
  fates;
  string_list doubts;
  size_t hosts; /* with --from */
  size_t touched;
  size_t at_risk;
};

static const char *text_of(const struct row *row, const char *column,
                           struct cell *cell) {
  const char *text = cell_text(column_named(column), row, cell);
  return text ? text : "";
}

static bool says(const struct row *row, const char *column, const char *word) {
  return strcmp(text_of(row, column, &(struct cell){0}), word) == 0;
}

static void add_stopped(struct question *question, const char *name) {
  struct stopped stopped = {.name = allocated(strdup(name))};
  /* A path does not say in which network namespace its device is. */
  char *device = allocated(strndup(name, strcspn(name, "@")));
  struct error error;

  stopped.is_peer = filter_add(&stopped.filter, key_named("remote_address"),
                               name, &error) == 0;
  if (!stopped.is_peer &&
      filter_add(&stopped.filter, key_named("device"), device, &error) < 0)
    die(EXIT_USAGE, "--ok-to-stop: %s", error.text);
  PUSH(&question->stopped, stopped);
  free(device);
}

static enum outlook outlook_of(struct question *question,
                               const struct row *path, bool *is_touched) {
  const struct candidate *facts = &path->facts;
  bool is_hit = false;
  bool may_be_hit = false;

  FOR_EACH (stopped, &question->stopped) {
    bool matches = filter_matches(&stopped->filter, facts);
    stopped->is_used |= matches;
    is_hit |= matches;
    may_be_hit |= stopped->is_peer ? facts->id.remote.family == FAMILY_NONE
                                   : !facts->device || !facts->id.port ||
                                         facts->id.port == PORT_ANY;
  }
  /* TCP may share the peer or the port, but Fibre Channel has its own. */
  may_be_hit &= !says(path, "transport", "fc") && !says(path, "reason", "down");
  *is_touched |= is_hit || may_be_hit;
  return is_hit                            ? LOST
         : says(path, "up", "yes")         ? (may_be_hit ? UNTRACED : KEPT)
         : says(path, "reason", "standby") ? ON_STANDBY
         : says(path, "reason", "unknown") ? UNREAD
                                           : LOST;
}

static void add_fate(struct question *question, const struct row *volume) {
  struct fate fate = {.volume = volume};

  FOR_EACH (path, &volume->names->paths) {
    enum outlook outlook = outlook_of(question, path, &fate.is_touched);
    fate.outlook = outlook > fate.outlook ? outlook : fate.outlook;
  }
  fate.is_touched &= !says(volume, "let_go", "yes");
  if (says(volume, "state", "stopped"))
    fate.words = "has stopped already";
  else if (fate.outlook != KEPT)
    fate.words = outlook_words[fate.outlook];
  PUSH(&question->fates, fate);
}

/* How many legs of its array would be out. NULL if it is under none. */
static size_t *legs_out(struct map *arrays, const struct row *volume) {
  char key[sizeof(struct cell) + 32];
  struct cell cell;
  const char *array = text_of(volume, "array", &cell);

  snprintf(key, sizeof key, "%p %s", (const void *)volume->facts.host, array);
  return *array ? allocated(map_get(arrays, key, strlen(key), sizeof(size_t)))
                : NULL;
}

static void judge(struct question *question, const row_list *volumes) {
  struct map arrays = {0};
  struct cell cell;

  FOR_EACH (volume, volumes)
    add_fate(question, volume);
  FOR_EACH (fate, &question->fates) {
    size_t *out = legs_out(&arrays, fate->volume);
    if (out && fate->words)
      ++*out;
  }
  FOR_EACH (fate, &question->fates) {
    const size_t *out = legs_out(&arrays, fate->volume);

    if (!fate->is_touched ||
        (out &&
         *out <= strtoul(text_of(fate->volume, "spare_legs", &cell), NULL, 10)))
      fate->words = NULL;
    question->touched += fate->is_touched;
    question->at_risk += fate->words != NULL;
  }
  map_clear(&arrays);
}

static void doubt(struct question *question, const char *words) {
  if (words && !strings_add(&question->doubts, words))
    die(EXIT_FAILURE, "out of memory");
}

/* A host name or an interface would otherwise be OK, as nothing uses it. */
static void doubt_names(struct question *question, const struct known *known) {
  struct error why;

  FOR_EACH (stopped, &question->stopped)
    if (!stopped->is_peer && !stopped->is_used &&
        !is_known(known, "device", stopped->name)) {
      error_set(&why, "\"%s\" is not an address, an RDMA device or a port",
                stopped->name);
      doubt(question, why.text);
    }
}

static void print_fate(const struct fate *fate) {
  const struct row *volume = fate->volume;
  const char *mounts = volume->names->mounts.joined;
  struct cell cell;
  const char *name = text_of(volume, "name", &cell);

  if (volume->facts.host)
    print_safely("%s: ", volume->facts.host);
  if (mounts && strcmp(mounts, name) != 0)
    print_safely("%.600s (%s) %s", mounts, name, fate->words);
  else
    print_safely("%s %s", name, fate->words);
  putchar('\n');
}

static void print_text(const struct question *question) {
  if (question->at_risk)
    printf("NOT OK: %zu volume%s would not keep a usable path",
           question->at_risk, plural(question->at_risk));
  else if (question->doubts.count)
    printf("NOT OK: it is in doubt");
  else if (question->touched)
    printf("OK: I/O on %zu volume%s would go on", question->touched,
           plural(question->touched));
  else
    printf("OK: no volume would lose a path");
  /* A host whose report was never taken shows only in this number. */
  if (question->hosts)
    printf(" (%zu host%s read)", question->hosts, plural(question->hosts));
  putchar('\n');
  FOR_EACH (fate, &question->fates)
    if (fate->words)
      print_fate(fate);
  FOR_EACH (words, &question->doubts) {
    print_safely("%s", *words);
    putchar('\n');
  }
  FOR_EACH (stopped, &question->stopped)
    if (!stopped->is_used && !question->doubts.count) {
      print_safely("no volume uses %s", stopped->name);
      putchar('\n');
    }
}

static void print_json(const struct question *question, bool is_ok) {
  struct json json = {0};

  json_open(&json, NULL, '{');
  json_put_flag(&json, "ok", is_ok);
  json_open(&json, "volumes", '[');
  FOR_EACH (fate, &question->fates)
    if (fate->words) {
      json_open(&json, NULL, '{');
      write_cells(&json, fate->volume, &question->arguments->columns);
      json_put_text(&json, "message", fate->words);
      json_close(&json, '}');
    }
  json_close(&json, ']');
  json_put_names(&json, "doubts", &question->doubts);
  json_open(&json, "unused", '[');
  FOR_EACH (stopped, &question->stopped)
    if (!stopped->is_used)
      json_put_text(&json, NULL, stopped->name);
  json_close(&json, ']');
  json_close(&json, '}');
}

static int answer(struct question *question, const struct selected *volumes,
                  const struct known *known) {
  judge(question, &volumes->rows);
  doubt_names(question, known);
  bool is_ok = !question->at_risk && !question->doubts.count;

  if (question->arguments->json)
    print_json(question, is_ok);
  else
    print_text(question);
  return is_ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void doubt_report(struct question *question,
                         const struct origin *origin) {
  enum { FRESH_MINUTES = 15 }; /* enough to gather a large fleet's */
  int64_t taken_at = parse_time(origin->time);
  struct error why;

  if (origin->format < 2)
    error_set(&why,
              "%s does not show the paths of %s; save a --report with "
              "version 2.0 or later",
              origin->path, origin->host);
  else if (taken_at && (time(NULL) - taken_at) / 60 >= FRESH_MINUTES)
    error_set(&why, "%s shows %s as it was at %s; save a new --report",
              origin->path, origin->host, origin->time);
  else
    return;
  doubt(question, why.text);
}

static int ask_files(struct question *question, struct selected *volumes,
                     struct known *known) {
  struct saved saved = {0};
  struct error why;

  select_saved_rows(volumes, &saved, known, question->arguments);
  question->hosts = map_count(&saved.hosts);
  doubt(question, why_files_fall_short(&saved, &why));
  if (saved.faults)
    doubt(question, "a host could not read all of its state");
  FOR_EACH (origin, &saved.origins)
    doubt_report(question, origin);
  int status = answer(question, volumes, known);
  saved_clear(&saved);
  return status;
}

static int ask_host(struct question *question, struct selected *volumes,
                    struct known *known) {
  struct settings *settings = &question->arguments->settings;

  settings->wants.messages = settings->wants.problems =
      settings->wants.metrics = false;
  struct pipeline *pipeline = command_pipeline(settings);
  const struct report *report = look_at_host(pipeline, 0);

  doubt(question, report->seen.read_failure ? report->seen.read_failure
                                            : why_blind(&report->seen));
  select_rows(volumes, &report->seen, question->arguments);
  know_host(known, report);
  int status = answer(question, volumes, known);
  pipeline_free(pipeline);
  return status;
}

int run_ok_to_stop(struct arguments *arguments) {
  struct question question = {.arguments = arguments};
  struct selected volumes = {0};
  struct known known = {0};

  FOR_EACH (list, &arguments->operands)
    for (char *rest = *list, *name; (name = next_in_list(&rest, ","));)
      add_stopped(&question, name);
  if (!question.stopped.count)
    die(EXIT_USAGE, "--ok-to-stop needs a peer's address, a device or a port");
  arguments->view = VIEW_VOLUMES;
  lay_out(arguments, &(struct layout){0});
  int status = (arguments->files.count ? ask_files
                                       : ask_host)(&question, &volumes, &known);

  FOR_EACH (stopped, &question.stopped) {
    free(stopped->name);
    filter_clear(&stopped->filter);
  }
  free(question.stopped.items);
  free(question.fates.items);
  strings_clear(&question.doubts);
  selected_clear(&volumes);
  known_clear(&known);
  return status;
}
