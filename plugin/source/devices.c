#include "rdma_cm/devices.h"

struct device_finder {
  struct nldev *nldev;
  const atomic_bool *cancelled;
  bool all_namespaces;
  device_list listing;
  ARRAY(struct found_device) found;
};

struct device_finder *device_finder_new(struct nldev *nldev,
                                        bool all_namespaces,
                                        const atomic_bool *cancelled) {
  struct device_finder *finder = calloc(1, sizeof *finder);
  if (finder)
    *finder = (struct device_finder){.nldev = nldev,
                                     .cancelled = cancelled,
                                     .all_namespaces = all_namespaces};
  return finder;
}

void device_finder_free(struct device_finder *finder) {
  if (!finder)
    return;
  free(finder->listing.items);
  free(finder->found.items);
  free(finder);
}

int device_finder_search(struct device_finder *finder, nanoseconds now,
                         struct device_search *search) {
  (void)now;
  if (finder->cancelled && atomic_load(finder->cancelled))
    return -ECANCELED;
  int status = nldev_list_devices(finder->nldev, &finder->listing);
  if (status == 0)
    status = array_reserve(&finder->found, finder->listing.count);
  if (status)
    return status;

  finder->found.count = 0;
  FOR_EACH (info, &finder->listing)
    finder->found.items[finder->found.count++] =
        (struct found_device){.info = *info};
  *search = (struct device_search){.devices = finder->found.items,
                                   .count = finder->found.count};
  return 0;
}

int device_finder_visit(struct device_finder *finder,
                        const struct found_device *device,
                        int (*visit)(void *context), void *context) {
  (void)finder;
  (void)device;
  return visit(context);
}
