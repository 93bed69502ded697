/* The peer to beat: a plain libmnl dump of every device, with a 32 KiB buffer.
 * It walks each row's attributes and does nothing with them.
 *
 * Prints "ready", then "read ROWS" after each dump, until it is killed. */
#include <err.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdalign.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_DEVICES = 1024, PAUSE_USEC = 300000 };

static uint32_t devices[MAX_DEVICES];
static size_t device_count;
static size_t rows;

static int skip(const struct nlattr *attribute, void *unused) {
  (void)attribute;
  (void)unused;
  return MNL_CB_OK;
}

static int on_row(const struct nlattr *row, void *unused) {
  rows++;
  return mnl_attr_parse_nested(row, skip, unused);
}

static int on_attribute(const struct nlattr *attribute, void *is_listing) {
  uint16_t type = mnl_attr_get_type(attribute);
  if (type == RDMA_NLDEV_ATTR_RES_CM_ID)
    return mnl_attr_parse_nested(attribute, on_row, NULL);
  if (type == RDMA_NLDEV_ATTR_DEV_INDEX && is_listing &&
      device_count < MAX_DEVICES)
    devices[device_count++] = mnl_attr_get_u32(attribute);
  return MNL_CB_OK;
}

static int on_message(const struct nlmsghdr *message, void *is_listing) {
  return mnl_attr_parse(message, 0, on_attribute, is_listing);
}

/* The IDs of a device, or with NULL the devices. */
static void dump(struct mnl_socket *socket, const uint32_t *device) {
  static alignas(struct nlmsghdr) char buffer[32768];
  struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
  int status = MNL_CB_OK;

  request->nlmsg_type =
      device ? RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_RES_CM_ID_GET)
             : RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET);
  request->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  if (device)
    mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, *device);
  if (mnl_socket_sendto(socket, request, request->nlmsg_len) < 0)
    err(1, "send");
  while (status == MNL_CB_OK) {
    ssize_t length = mnl_socket_recvfrom(socket, buffer, sizeof buffer);
    status = length < 0 ? MNL_CB_ERROR
                        : mnl_cb_run(buffer, (size_t)length, 0, 0, on_message,
                                     device ? NULL : devices);
  }
  if (status == MNL_CB_ERROR)
    err(1, "dump");
}

int main(void) {
  struct mnl_socket *socket = mnl_socket_open(NETLINK_RDMA);
  if (!socket)
    err(1, "socket");

  for (fputs("ready\n", stderr);; fprintf(stderr, "read %zu\n", rows)) {
    usleep(PAUSE_USEC);
    rows = device_count = 0;
    dump(socket, NULL);
    for (size_t i = 0; i < device_count; i++)
      dump(socket, &devices[i]);
  }
}
