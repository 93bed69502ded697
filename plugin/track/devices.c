#include "devices.h"

#include "ports.h"

#include <stdio.h>

static void watched_free(struct watched *watched) {
  ports_clear(watched);
  id_reader_free(watched->reader);
  free(watched->id_histories.items);
  free(watched->device.ids.items);
  free(watched->device.closed.items);
  free(watched->device.bare_qps.items);
  free(watched->device.domains.items);
  free(watched);
}

void devices_clear(struct devices *devices) {
  FOR_EACH (watched, &devices->watched)
    watched_free(*watched);
  free(devices->watched.items);
  free(devices->shown.items);
}

void devices_begin_read(struct devices *devices) {
  size_t kept = 0;

  FOR_EACH (watched, &devices->watched) {
    struct device *device = &(*watched)->device;
    device->closed.count = 0;
    device->created = 0;
    device->error = 0;
    if (device->reading == READING_GONE) {
      watched_free(*watched);
      continue;
    }
    ports_begin_read(*watched);
    devices->shown.items[kept] = device;
    devices->watched.items[kept++] = *watched;
  }
  devices->watched.count = devices->shown.count = kept;
}

void device_mark_read(struct watched *watched) {
  watched->device.reading = READING_FRESH;
  watched->has_reading = true;
  watched->failures = 0;
  watched->reads_to_recover -= watched->reads_to_recover > 0;
}

void device_mark_failed(struct watched *watched, int error) {
  if (watched->failures <= MAX_STAND_INS)
    watched->failures++;
  watched->reads_to_recover = GOOD_READS_TO_RECOVER;
  watched->device.error = error;
  watched->device.reading =
      watched->has_reading && watched->failures <= MAX_STAND_INS
          ? READING_STAND_IN
          : READING_MISSING;
  FOR_EACH (tracked, &watched->device.ids)
    tracked->opened = false;
}

void device_mark_gone(struct watched *watched, bool has_vanished) {
  struct device *device = &watched->device;
  tracked_list empty = device->closed;

  device->closed = device->ids;
  device->ids = empty;
  device->bare_qps.count = device->domains.count = 0;
  device->reading = READING_GONE;
  device->has_vanished = has_vanished;
  if (!device->has_history)
    device->closed.count = 0;
}

static int by_index(const void *index, const void *found) {
  return COMPARE(*(const uint32_t *)index,
                 ((const struct found_device *)found)->info.index);
}

const struct found_device *device_in(const struct device_search *search,
                                     const struct watched *watched) {
  const struct device_info *info = &watched->device.info;
  const struct found_device *found =
      search->count ? bsearch(&info->index, search->devices, search->count,
                              sizeof *found, by_index)
                    : NULL;
  return found && found->info.generation == info->generation ? found : NULL;
}

void device_move(struct watched *watched, const struct found_device *place) {
  struct device *device = &watched->device;

  /* A device of the host's has its plain name. Any other keeps its title, so
   * that it does not take over the series of one that has gone. */
  if (!place->netns[0] || strcmp(device->info.name, place->info.name) != 0)
    snprintf(device->title, sizeof device->title, "%s", place->info.name);
  watched->place = *place;
  device->info = place->info;
  device->netns = place->netns[0] ? watched->place.netns : NULL;
}

static int watch(struct devices *devices, const struct found_device *place) {
  size_t count = devices->watched.count + 1;

  if (array_reserve(&devices->watched, count) ||
      array_reserve(&devices->shown, count))
    return -ENOMEM;
  struct watched *watched = calloc(1, sizeof *watched);
  if (!watched)
    return -ENOMEM;
  device_move(watched, place);
  watched->reader = id_reader_new();
  if (!watched->reader || ports_init(watched)) {
    watched_free(watched);
    return -ENOMEM;
  }
  watched->device.reading = READING_MISSING;
  watched->is_baseline = !devices->has_listing;
  devices->shown.items[devices->shown.count++] = &watched->device;
  devices->watched.items[devices->watched.count++] = watched;
  return 0;
}

/* By title; among equals the host's first, and then the oldest. */
static int by_claim_to_title(const void *a_pointer, const void *b_pointer) {
  const struct device *a = &(*(struct watched *const *)a_pointer)->device;
  const struct device *b = &(*(struct watched *const *)b_pointer)->device;
  int order = strcmp(a->title, b->title);

  if (order == 0)
    order = COMPARE(a->netns != NULL, b->netns != NULL);
  return order ? order : COMPARE(a->info.index, b->info.index);
}

static void settle_titles(struct devices *devices) {
  const char *taken = "";

  array_sort(&devices->watched, by_claim_to_title);
  for (size_t i = 0; i < devices->watched.count; i++) {
    struct watched *watched = devices->watched.items[i];
    struct device *device = &watched->device;

    devices->shown.items[i] = device;
    if (device->reading == READING_GONE)
      continue;
    if (device->netns && strcmp(device->title, taken) == 0)
      snprintf(device->title, sizeof device->title, "%s@%s",
               watched->place.info.name, watched->place.netns);
    else
      taken = device->title;
  }
}

static int by_watched_index(const void *a, const void *b) {
  return COMPARE((*(struct watched *const *)a)->device.info.index,
                 (*(struct watched *const *)b)->device.info.index);
}

int devices_merge(struct devices *devices, const struct device_search *search,
                  const struct selection *selection) {
  size_t known = devices->watched.count;
  size_t next = 0;
  int status = 0;

  FOR_EACH (watched, &devices->watched) {
    const struct found_device *place = device_in(search, *watched);
    if (place && selection_includes(selection, place->info.name))
      device_move(*watched, place);
    else
      device_mark_gone(*watched, !place);
  }

  array_sort(&devices->watched, by_watched_index);
  for (size_t i = 0; i < search->count && status == 0; i++) {
    const struct found_device *place = &search->devices[i];
    bool is_known = false;

    for (; next < known &&
           devices->watched.items[next]->device.info.index <= place->info.index;
         next++)
      is_known |= device_in(search, devices->watched.items[next]) == place;
    if (!is_known && selection_includes(selection, place->info.name))
      status = watch(devices, place);
  }
  settle_titles(devices);
  return status;
}

bool devices_note_listing(struct devices *devices, int status) {
  if (status == 0) {
    devices->has_listing = true;
    devices->list_failures = 0;
  } else if (devices->list_failures <= MAX_STAND_INS) {
    devices->list_failures++;
  }
  return devices->has_listing && devices->list_failures <= MAX_STAND_INS;
}
