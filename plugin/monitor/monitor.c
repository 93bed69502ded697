/* Runs the steps in order, and reports on the reading itself. */
#include "rdma_cm/monitor.h"

#include <stdatomic.h>
#include <string.h>

struct monitor {
  const struct settings *settings;
  struct monitor_host host;
  struct nldev *nldev;
  struct inventory *inventory;
  struct rulebook *rulebook;
  struct tally *tally;
  atomic_bool cancelled;

  uint64_t read_errors;
  uint64_t rules_errors;
  struct error logged_breakage; /* empty while the rules are good */
  unsigned reads_to_recover;    /* 0 outside an incident */
  bool logged_no_devices;
};

struct monitor *monitor_new(const struct settings *settings,
                            struct monitor_host host) {
  const struct inventory_options options = {
      .devices = &settings->devices,
      .stuck_after = settings->stuck_after,
      .qps = settings->tally.report_qps ? QPS_OF_CONNECTED_IDS : QPS_NONE};
  struct monitor *monitor = calloc(1, sizeof *monitor);

  if (!monitor)
    return NULL;
  atomic_init(&monitor->cancelled, false);
  monitor->settings = settings;
  monitor->host = host;
  monitor->nldev = nldev_new();
  monitor->inventory = inventory_new(monitor->nldev, &options);
  monitor->rulebook =
      rulebook_new(settings->rules_files.items, settings->rules_files.count,
                   settings->builtin_rules);
  monitor->tally = tally_new(&settings->tally);
  if (monitor->nldev && monitor->inventory && monitor->rulebook &&
      monitor->tally)
    return monitor;
  monitor_free(monitor);
  return NULL;
}

void monitor_free(struct monitor *monitor) {
  if (!monitor)
    return;
  tally_free(monitor->tally);
  rulebook_free(monitor->rulebook);
  inventory_free(monitor->inventory);
  nldev_free(monitor->nldev);
  free(monitor);
}

void monitor_cancel(struct monitor *monitor) {
  atomic_store(&monitor->cancelled, true);
  nldev_cancel(monitor->nldev);
}

static void refresh_rules(struct monitor *monitor) {
  struct error error;

  if (rulebook_refresh(monitor->rulebook, &error) == 0) {
    if (monitor->logged_breakage.text[0])
      monitor->host.log(SEVERITY_INFO, "the rules are good again");
    monitor->logged_breakage.text[0] = '\0';
    return;
  }
  monitor->rules_errors++;
  if (strcmp(error.text, monitor->logged_breakage.text) != 0)
    monitor->host.log(SEVERITY_ERROR, error.text);
  monitor->logged_breakage = error;
}

static void log_incident(struct monitor *monitor, const struct error *failure,
                         bool is_new) {
  if (failure) {
    if (is_new || monitor->reads_to_recover == 0)
      monitor->host.log(SEVERITY_ERROR, failure->text);
    monitor->reads_to_recover = GOOD_READS_TO_RECOVER;
  } else if (monitor->reads_to_recover && --monitor->reads_to_recover == 0) {
    monitor->host.log(SEVERITY_INFO, "reads succeed again");
  }
}

static void log_no_devices(struct monitor *monitor,
                           const struct snapshot *snapshot) {
  if (snapshot->list_error)
    return;
  if (snapshot->device_count == 0 && !monitor->logged_no_devices)
    monitor->host.log(SEVERITY_INFO,
                      monitor->settings->devices.selectors.count
                          ? "no RDMA device is selected by the Device option; "
                            "sending zeros until one appears"
                          : "no RDMA devices; sending zeros until one appears");
  monitor->logged_no_devices = snapshot->device_count == 0;
}

static void send_health(const struct monitor *monitor,
                        const struct snapshot *snapshot, nanoseconds duration,
                        const struct value_sink *sink) {
  size_t devices = 0;
  for (size_t i = 0; i < snapshot->device_count; i++)
    devices += snapshot->devices[i]->reading == READING_FRESH ||
               snapshot->devices[i]->reading == READING_STAND_IN;

  const struct value values[] = {
      {"host", "objects", "devices", .gauge = (double)devices},
      {"host", "errors", "read", true, .counter = monitor->read_errors},
      {"host", "errors", "rules", true, .counter = monitor->rules_errors},
      {"host", "duration", "read", .gauge = (double)duration / (double)SECOND},
  };
  for (size_t i = 0; i < LENGTH(values); i++)
    sink->send(&values[i], sink->context);
}

void monitor_read(struct monitor *monitor, const struct value_sink *sink) {
  nanoseconds began = monitor->host.now();
  struct error failure;

  refresh_rules(monitor);
  bool want_cgroups = monitor->settings->tally.cgroup_name ||
                      rulebook_needs_cgroups(monitor->rulebook);
  struct snapshot snapshot =
      inventory_read(monitor->inventory, began, want_cgroups);
  rulebook_classify(monitor->rulebook, &snapshot, &monitor->cancelled);
  if (atomic_load(&monitor->cancelled))
    return;

  bool failed = snapshot_failure(&snapshot, &failure);
  monitor->read_errors += snapshot.failed_reads;
  if (tally_report(monitor->tally, &snapshot, rulebook_rules(monitor->rulebook),
                   began, sink) &&
      !failed) {
    error_set(&failure, "cannot count the IDs: out of memory");
    failed = true;
    monitor->read_errors++;
  }

  log_incident(monitor, failed ? &failure : NULL,
               snapshot.newly_failed != NULL);
  log_no_devices(monitor, &snapshot);
  send_health(monitor, &snapshot, monitor->host.now() - began, sink);
}
