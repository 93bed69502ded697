/* rdma-cmstat: netstat for RDMA, by the plugin's own code and rules. */
#include "hints.h"
#include "messages.h"
#include "print.h"
#include "select.h"

#include <err.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct lister {
  const struct arguments *arguments;
  struct pipeline *pipeline;
  row_list rows;
};

static void set_rules_file(struct settings *settings, const char *path) {
  struct option_value value = {VALUE_TEXT, .text = path};
  struct error error;
  if (settings_set(settings, "RulesFile", &value, 1, &error))
    die(EXIT_FAILURE, "%s", error.text);
}

static int check_files(const word_list *files) {
  int status = EXIT_SUCCESS;

  for (size_t i = 0; i < files->count; i++) {
    struct settings settings = settings_default();
    struct error line;

    settings.builtin_rules = false;
    set_rules_file(&settings, files->items[i]);
    struct rule_files *loaded = allocated(rule_files_new(&settings));
    if (rule_files_refresh(loaded, &line)) {
      fprintf(stderr, "%s\n", line.text);
      status = EXIT_FAILURE;
    } else {
      size_t count = rule_files_set(loaded)->rules.count;
      error_set(&line, "%s: OK, %zu rule%s", files->items[i], count,
                count == 1 ? "" : "s");
      puts(line.text);
    }
    rule_files_free(loaded);
    settings_clear(&settings);
  }
  return status;
}

/* Gives whether all are whole. */
static bool report_partial_qp_lists(const struct snapshot *snapshot) {
  bool are_whole = true;
  for (size_t i = 0; i < snapshot->device_count; i++) {
    const struct device *device = snapshot->devices[i];
    if (device->reading == READING_FRESH && device->bare_qp_error) {
      say("some QPs without an ID are missing for %s: %s", device->info.name,
          strerror(-device->bare_qp_error));
      are_whole = false;
    }
  }
  return are_whole;
}

static int list(struct lister *lister, bool is_first) {
  const struct arguments *arguments = lister->arguments;
  const struct observation *seen = &pipeline_read(lister->pipeline)->seen;
  const struct snapshot *snapshot = seen->snapshot;

  if (seen->rules_failure && is_first)
    die(EXIT_FAILURE, "%s", seen->rules_failure);
  if (seen->rules_failure)
    say("%s", seen->rules_failure);
  if (is_first && snapshot->device_count == 0)
    die(EXIT_FAILURE, "%s",
        seen->read_failure
            ? seen->read_failure
            : "no RDMA devices on this host; load your adapter's driver, or "
              "add a software device with `rdma link add`");
  if (!seen->verdicts)
    die(EXIT_FAILURE, "out of memory");

  if (is_first)
    hint_at_slips(&arguments->wanted, snapshot, seen->rules);
  select_rows(&lister->rows, seen, &arguments->wanted.filter);
  if (snapshot->faults[SOURCE_PORTS])
    say("%s", snapshot->faults[SOURCE_PORTS]);

  if (arguments->summary)
    print_summary(&lister->rows, arguments);
  else
    print_rows(&lister->rows, arguments, snapshot->time);
  if (fflush(stdout) || ferror(stdout))
    err(EXIT_FAILURE, "cannot write");
  if (seen->read_failure)
    say("%s", seen->read_failure);
  return report_partial_qp_lists(snapshot) && !seen->read_failure
             ? EXIT_SUCCESS
             : EXIT_FAILURE;
}

static _Noreturn void watch(struct lister *lister, nanoseconds last) {
  for (;;) {
    nanoseconds due = last + lister->arguments->watch;
    struct timespec until = {(time_t)(due / SECOND), (long)(due % SECOND)};

    clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &until, NULL);
    last = clock_now();
    if (!lister->arguments->json)
      putchar('\n');
    list(lister, false);
  }
}

static int run(const struct arguments *arguments) {
  struct settings settings = settings_default();
  struct lister lister = {.arguments = arguments};

  if (!arguments->qps && arguments_show(arguments, COLUMN_QP_STATE))
    die(EXIT_USAGE, "the column QP_STATE needs --qp");
  FOR_EACH (path, &arguments->rules_files)
    set_rules_file(&settings, *path);
  settings.builtin_rules = !arguments->no_builtin_rules;
  settings.report_qps = settings.wants.bare_qps = arguments->qps;
  settings.wants.ports =
      !arguments->summary && (arguments_show(arguments, COLUMN_TRANSPORT) ||
                              arguments_show(arguments, COLUMN_NETDEV));
  settings.wants.cgroups =
      filter_has(&arguments->wanted.filter, key_named("cgroup")) ||
      arguments_show(arguments, COLUMN_CGROUP);
  settings.wants.messages = settings.wants.sessions = false;
  settings.wants.problems = settings.wants.metrics = false;
  lister.pipeline = allocated(
      pipeline_new(&settings, (struct pipeline_host){.now = clock_now}));

  nanoseconds now = clock_now();
  int status = list(&lister, true);
  if (arguments->watch)
    watch(&lister, now);

  free(lister.rows.items);
  pipeline_free(lister.pipeline);
  settings_clear(&settings);
  return status;
}

int main(int argc, char **argv) {
  struct arguments arguments = {0};

  arguments_parse(&arguments, argc, argv);
  int status = arguments.files_to_check.count
                   ? check_files(&arguments.files_to_check)
                   : run(&arguments);
  arguments_clear(&arguments);
  return status;
}
