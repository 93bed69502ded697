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
  struct rulebook *rulebook;
  struct nldev *nldev;
  struct inventory *inventory;
  row_list rows;
};

static int check_files(const word_list *files) {
  int status = EXIT_SUCCESS;

  for (size_t i = 0; i < files->count; i++) {
    struct rulebook *rulebook =
        allocated(rulebook_new(&files->items[i], 1, false));
    struct error line;

    if (rulebook_refresh(rulebook, &line)) {
      fprintf(stderr, "%s\n", line.text);
      status = EXIT_FAILURE;
    } else {
      size_t count = rulebook_rules(rulebook)->count;
      error_set(&line, "%s: OK, %zu rule%s", files->items[i], count,
                count == 1 ? "" : "s");
      puts(line.text);
    }
    rulebook_free(rulebook);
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

static int list(struct lister *lister, nanoseconds now, bool is_first) {
  const struct arguments *arguments = lister->arguments;
  bool want_cgroups = rulebook_needs_cgroups(lister->rulebook) ||
                      filter_has(&arguments->wanted.by_rule_keys, KEY_CGROUP) ||
                      arguments_show(arguments, COLUMN_CGROUP);
  struct error failure;

  struct snapshot snapshot =
      inventory_read(lister->inventory, now, want_cgroups);
  bool failed = snapshot_failure(&snapshot, &failure);
  if (is_first && snapshot.device_count == 0)
    die(EXIT_FAILURE, "%s",
        failed ? failure.text
               : "no RDMA devices on this host; load your adapter's driver, or "
                 "add a software device with `rdma link add`");

  if (is_first)
    hint_at_slips(&arguments->wanted, &snapshot,
                  rulebook_rules(lister->rulebook));
  rulebook_classify(lister->rulebook, &snapshot, NULL);
  select_rows(&lister->rows, &snapshot, &arguments->wanted);
  if (!arguments->summary && (arguments_show(arguments, COLUMN_TRANSPORT) ||
                              arguments_show(arguments, COLUMN_NETDEV))) {
    int status = describe_ports(&lister->rows, lister->nldev);
    if (status)
      say("cannot describe a port: %s", strerror(-status));
  }

  if (arguments->summary)
    print_summary(&lister->rows, arguments);
  else
    print_rows(&lister->rows, arguments, now);
  if (fflush(stdout) || ferror(stdout))
    err(EXIT_FAILURE, "cannot write");
  if (failed)
    say("%s", failure.text);
  return report_partial_qp_lists(&snapshot) && !failed ? EXIT_SUCCESS
                                                       : EXIT_FAILURE;
}

static _Noreturn void watch(struct lister *lister, nanoseconds last) {
  for (;;) {
    nanoseconds due = last + lister->arguments->watch;
    struct timespec until = {(time_t)(due / SECOND), (long)(due % SECOND)};
    struct error error;

    clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &until, NULL);
    last = clock_now();
    if (!lister->arguments->json)
      putchar('\n');
    if (rulebook_refresh(lister->rulebook, &error))
      say("%s", error.text);
    list(lister, last, false);
  }
}

static int run(const struct arguments *arguments) {
  static const struct selection every_device;
  struct inventory_options options = {.devices = &every_device};
  struct lister lister = {.arguments = arguments};
  struct error error;

  lister.rulebook = allocated(rulebook_new(arguments->rules_files.items,
                                           arguments->rules_files.count,
                                           !arguments->no_builtin_rules));
  if (rulebook_refresh(lister.rulebook, &error))
    die(EXIT_FAILURE, "%s", error.text);

  if (arguments->qps)
    options.qps = QPS_ALL;
  else if (arguments_show(arguments, COLUMN_QP_STATE))
    die(EXIT_USAGE, "the column QP_STATE needs --qp");
  lister.nldev = allocated(nldev_new());
  lister.inventory = allocated(inventory_new(lister.nldev, &options));

  nanoseconds now = clock_now();
  int status = list(&lister, now, true);
  if (arguments->watch)
    watch(&lister, now);

  free(lister.rows.items);
  inventory_free(lister.inventory);
  nldev_free(lister.nldev);
  rulebook_free(lister.rulebook);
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
