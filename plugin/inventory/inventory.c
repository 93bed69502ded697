/* Follows devices as they come, go and fail. */
#include "history.h"
#include "roles.h"

#include <string.h>

struct watched {
  struct device device; /* first, so that one points to the other */
  struct id_reader *census;
  unsigned failures; /* in a row */
  unsigned reads_to_recover;
  uint32_t created; /* counted by a read that then failed */
  bool has_reading;
  bool is_baseline; /* it was there before the inventory */
};

struct inventory {
  struct nldev *nldev;
  struct inventory_options options;
  ARRAY(struct device *) devices; /* by index */
  bool has_listing;
  unsigned list_failures; /* in a row */
  struct owners *owners;
  /* Working space. */
  device_list listing;
  struct qp_reading qps;
  listener_list listeners;
};

static struct watched *watched_at(const struct inventory *inventory, size_t i) {
  return (struct watched *)inventory->devices.items[i];
}

struct inventory *inventory_new(struct nldev *nldev,
                                const struct inventory_options *options) {
  struct inventory *inventory = calloc(1, sizeof *inventory);
  if (inventory) {
    inventory->nldev = nldev;
    inventory->options = *options;
    inventory->owners = owners_new(NULL);
  }
  if (inventory && inventory->owners)
    return inventory;
  free(inventory);
  return NULL;
}

static void watched_free(struct watched *watched) {
  id_reader_free(watched->census);
  free(watched->device.ids.items);
  free(watched->device.closed.items);
  free(watched->device.bare_qps.items);
  free(watched);
}

void inventory_free(struct inventory *inventory) {
  if (!inventory)
    return;
  for (size_t i = 0; i < inventory->devices.count; i++)
    watched_free(watched_at(inventory, i));
  owners_free(inventory->owners);
  free(inventory->devices.items);
  free(inventory->listing.items);
  free(inventory->qps.of_id.items);
  free(inventory->qps.bare.items);
  free(inventory->listeners.items);
  free(inventory);
}

/* Drops what the last snapshot showed only once. */
static void forget_events(struct inventory *inventory) {
  size_t kept = 0;
  for (size_t i = 0; i < inventory->devices.count; i++) {
    struct device *device = inventory->devices.items[i];
    device->closed.count = 0;
    device->created = 0;
    device->error = 0;
    if (device->reading == READING_GONE)
      watched_free(watched_at(inventory, i));
    else
      inventory->devices.items[kept++] = device;
  }
  inventory->devices.count = kept;
}

static void mark_gone(struct device *device) {
  tracked_list empty = device->closed;
  device->closed = device->ids;
  device->ids = empty;
  device->bare_qps.count = 0;
  device->reading = READING_GONE;
  if (!device->has_history)
    device->closed.count = 0;
}

static void mark_failed(struct watched *watched, int error) {
  if (watched->failures <= MAX_STAND_INS)
    watched->failures++;
  watched->reads_to_recover = GOOD_READS_TO_RECOVER;
  watched->device.error = error;
  watched->device.reading =
      watched->has_reading && watched->failures <= MAX_STAND_INS
          ? READING_STAND_IN
          : READING_MISSING;
  for (size_t i = 0; i < watched->device.ids.count; i++)
    watched->device.ids.items[i].opened = false;
}

static int watch(struct inventory *inventory, size_t place,
                 const struct device_info *info) {
  struct watched *watched = calloc(1, sizeof *watched);
  if (!watched)
    return -ENOMEM;
  watched->census = id_reader_new();
  if (!watched->census || !array_insert(&inventory->devices, place)) {
    watched_free(watched);
    return -ENOMEM;
  }
  watched->device.info = *info;
  watched->device.reading = READING_MISSING;
  watched->is_baseline = !inventory->has_listing;
  inventory->devices.items[place] = &watched->device;
  return 0;
}

static void update_info(struct device *device, const struct device_info *info) {
  if (strcmp(device->info.name, info->name) != 0)
    for (size_t i = 0; i < device->ids.count; i++)
      device->ids.items[i].classified = false;
  device->info = *info;
}

/* Merges the kernel's list into ours; both are in order of index. */
static int list_devices(struct inventory *inventory) {
  int status = nldev_list_devices(inventory->nldev, &inventory->listing);
  size_t next = 0;

  for (size_t i = 0; i < inventory->listing.count && status == 0; i++) {
    const struct device_info *info = &inventory->listing.items[i];
    struct device **devices = inventory->devices.items;
    size_t count = inventory->devices.count;

    if (!selection_includes(inventory->options.devices, info->name))
      continue;
    while (next < count && devices[next]->info.index < info->index)
      mark_gone(devices[next++]);
    if (next < count && devices[next]->info.index == info->index)
      update_info(devices[next], info);
    else
      status = watch(inventory, next, info);
    next++;
  }
  while (status == 0 && next < inventory->devices.count)
    mark_gone(inventory->devices.items[next++]);
  return status;
}

static int read_device(struct inventory *inventory, struct watched *watched,
                       nanoseconds now) {
  struct device *device = &watched->device;
  struct id_table result;

  int status = id_reader_read(watched->census, inventory->nldev, &device->info,
                              now, &result);
  if (status)
    return status;
  watched->created += result.created;

  const struct observation seen = {
      .census = watched->census,
      .id_count = result.count,
      .qps = &inventory->qps,
      .owners = inventory->owners,
      .now = now,
      .stuck_after = inventory->options.stuck_after,
      .is_baseline = watched->is_baseline && !watched->has_reading};
  status =
      nldev_read_qps(inventory->nldev, &device->info, watched->census,
                     result.count, inventory->options.qps, &inventory->qps);
  if (status == 0)
    status = array_reserve(&inventory->listeners, result.count);
  if (status == 0)
    status = history_update(device, &seen);
  if (status)
    return status;

  assign_roles(&device->ids, &inventory->listeners);
  device->reading = READING_FRESH;
  device->has_history = result.numbered;
  device->totals = result.totals;
  device->created = watched->created;
  watched->created = 0;
  watched->has_reading = true;
  watched->failures = 0;
  watched->reads_to_recover -= watched->reads_to_recover > 0;
  return 0;
}

static void refresh(struct inventory *inventory, struct watched *watched,
                    nanoseconds now, struct snapshot *snapshot) {
  struct device *device = &watched->device;
  int error = snapshot->list_error ? snapshot->list_error
                                   : read_device(inventory, watched, now);
  if (error == 0)
    return;
  if (!snapshot->list_error &&
      nldev_device_is_gone(inventory->nldev, device->info.index)) {
    mark_gone(device);
    return;
  }
  if (!snapshot->newly_failed && watched->reads_to_recover == 0)
    snapshot->newly_failed = device;
  snapshot->failed_reads++;
  mark_failed(watched, error);
}

static void keep_owners(struct owners *owners, const tracked_list *list) {
  const struct process *last = NULL;
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].process != last) {
      owners_keep(owners, list->items[i].process);
      last = list->items[i].process;
    }
}

/* An empty list of devices may stand in, like any other reading. */
static bool note_listing(struct inventory *inventory, int error) {
  if (error == 0) {
    inventory->has_listing = true;
    inventory->list_failures = 0;
  } else if (inventory->list_failures <= MAX_STAND_INS) {
    inventory->list_failures++;
  }
  return inventory->has_listing && inventory->list_failures <= MAX_STAND_INS;
}

struct snapshot inventory_read(struct inventory *inventory, nanoseconds now,
                               bool want_cgroups) {
  struct snapshot snapshot = {0};

  forget_events(inventory);
  owners_begin_read(inventory->owners, now, want_cgroups);
  snapshot.list_error = list_devices(inventory);
  snapshot.complete = note_listing(inventory, snapshot.list_error);

  for (size_t i = 0; i < inventory->devices.count; i++) {
    struct device *device = inventory->devices.items[i];

    if (device->reading != READING_GONE)
      refresh(inventory, watched_at(inventory, i), now, &snapshot);
    snapshot.complete &= device->reading != READING_MISSING;
    keep_owners(inventory->owners, &device->ids);
    keep_owners(inventory->owners, &device->closed);
    keep_owners(inventory->owners, &device->bare_qps);
  }
  nldev_close(inventory->nldev);

  if (snapshot.list_error && snapshot.failed_reads == 0)
    snapshot.failed_reads = 1;
  snapshot.devices = inventory->devices.items;
  snapshot.device_count = inventory->devices.count;
  owners_end_read(inventory->owners);
  return snapshot;
}

static const char *explain(int error, char *buffer, size_t size) {
  return error == NLDEV_UNSETTLED
             ? "its IDs change too fast to be counted exactly"
             : strerror_r(-error, buffer, size);
}

bool snapshot_failure(const struct snapshot *snapshot, struct error *error) {
  char buffer[128];

  if (snapshot->list_error) {
    error_set(error, "cannot list RDMA devices: %s",
              explain(snapshot->list_error, buffer, sizeof buffer));
    return true;
  }

  const struct device *failed = snapshot->newly_failed;
  for (size_t i = 0; i < snapshot->device_count && !failed; i++)
    if (snapshot->devices[i]->error)
      failed = snapshot->devices[i];
  if (failed)
    error_set(error, "cannot read device %s: %s", failed->info.name,
              explain(failed->error, buffer, sizeof buffer));
  return failed != NULL;
}
