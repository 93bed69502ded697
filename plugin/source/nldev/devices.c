/* Requests about devices and ports. */
#include "private.h"

#include <errno.h>

enum { MAX_LISTINGS = 16, MAX_DEVICES = 1 << 16 };

struct nldev *nldev_new(void) {
  struct nldev *nldev = calloc(1, sizeof *nldev);
  if (nldev)
    nldev->link = link_new();
  if (nldev && nldev->link)
    return nldev;
  free(nldev);
  return NULL;
}

void nldev_free(struct nldev *nldev) {
  if (!nldev)
    return;
  link_free(nldev->link);
  module_names_clear(&nldev->modules);
  free(nldev->page.items);
  free(nldev->second_listing.items);
  free(nldev);
}

void nldev_close(struct nldev *nldev) { link_close(nldev->link); }

void nldev_cancel(struct nldev *nldev) { link_cancel(nldev->link); }

static int compare_index(const void *a, const void *b) {
  return COMPARE(((const struct device_info *)a)->index,
                 ((const struct device_info *)b)->index);
}

static bool find(const device_list *devices, const struct device_info *device,
                 size_t *place) {
  *place = array_lower_bound(devices, device, compare_index);
  return *place < devices->count &&
         devices->items[*place].index == device->index;
}

static int add_device(const struct nlmsghdr *message, bool had_room,
                      void *context) {
  device_list *devices = context;
  struct device_info device;
  size_t place;

  (void)had_room;
  if (decode_device(message, &device) || devices->count == MAX_DEVICES)
    return -EBADMSG;
  struct device_info *slot = find(devices, &device, &place)
                                 ? &devices->items[place]
                                 : array_insert(devices, place);
  if (!slot)
    return -ENOMEM;
  *slot = device;
  return 0;
}

static int list_once(struct nldev *nldev, device_list *devices) {
  const struct request request = {.command = RDMA_NLDEV_CMD_GET};
  devices->count = 0;
  int status = link_dump(nldev->link, &request, 0, add_device, devices);
  FOR_EACH(device, devices)
    device->generation = link_generation(nldev->link);
  return status == -EPROTONOSUPPORT && devices->count == 0 ? 0 : status;
}

static bool contains_all(const device_list *all, const device_list *some) {
  size_t place;
  for (size_t i = 0; i < some->count; i++)
    if (!find(all, &some->items[i], &place))
      return false;
  return true;
}

/* This dump too resumes by position, so it skips a device when one that it has
 * already given is removed. A listing is whole if all of it is in the next. */
int nldev_list_devices(struct nldev *nldev, device_list *devices) {
  device_list *next = &nldev->second_listing;

  int status = list_once(nldev, devices);
  for (int i = 1; i < MAX_LISTINGS && status == 0; i++) {
    status = list_once(nldev, next);
    if (status == 0 && contains_all(next, devices))
      return 0;
    device_list stale = *devices;
    *devices = *next;
    *next = stale;
  }
  return status ? status : -EBUSY;
}

static int note_error(size_t index, const struct nlmsghdr *message, int error,
                      void *context) {
  (void)index;
  (void)message;
  *(int *)context = error;
  return 0;
}

bool nldev_device_is_gone(struct nldev *nldev, uint32_t index) {
  const struct request request = request_about(RDMA_NLDEV_CMD_GET, index);
  int error = 0;
  int status = link_ask(nldev->link, &request, 1, note_error, &error);
  return status == -EPROTONOSUPPORT || (status == 0 && error == -EINVAL);
}

static int store_mode(size_t index, const struct nlmsghdr *message, int error,
                      void *exclusive) {
  (void)index;
  if (error)
    return error == -EINVAL ? 0 : error; /* it has no such command */
  return decode_is_exclusive(message, exclusive);
}

int nldev_is_exclusive(struct nldev *nldev, bool *exclusive) {
  const struct request request = {.command = RDMA_NLDEV_CMD_SYS_GET};
  *exclusive = false;
  int status = link_ask(nldev->link, &request, 1, store_mode, exclusive);
  return status == -EPROTONOSUPPORT ? 0 : status;
}

struct destination {
  const struct device_info *device;
  struct port_info *port;
  struct resource_totals *totals;
};

static int store(size_t index, const struct nlmsghdr *message, int error,
                 void *context) {
  const struct destination *to = context;

  (void)index;
  if (error)
    return error;
  return to->port ? decode_port(message, to->device, to->port)
                  : decode_totals(message, to->device, to->totals);
}

int nldev_get_port(struct nldev *nldev, const struct device_info *device,
                   uint32_t port, struct port_info *info) {
  const struct request request = {RDMA_NLDEV_CMD_PORT_GET,
                                  2,
                                  {{RDMA_NLDEV_ATTR_DEV_INDEX, device->index},
                                   {RDMA_NLDEV_ATTR_PORT_INDEX, port}}};
  struct destination to = {.device = device, .port = info};
  return link_ask(nldev->link, &request, 1, store, &to);
}

int nldev_get_totals(struct nldev *nldev, const struct device_info *device,
                     struct resource_totals *totals) {
  const struct request request =
      request_about(RDMA_NLDEV_CMD_RES_GET, device->index);
  struct destination to = {.device = device, .totals = totals};
  return link_ask(nldev->link, &request, 1, store, &to);
}
