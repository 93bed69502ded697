#include "replies.h"

#include "kernel.h"

#include <arpa/inet.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>
#include <stdio.h>
#include <string.h>

#define ATTR(name) RDMA_NLDEV_ATTR_##name
#define COMMAND(request) RDMA_NL_GET_OP((request)->header.nlmsg_type)

enum { FUTURE_ATTRIBUTE = 4000, ROWS_WALKED_FOR_A_GET = 35 };

static void tick(void) {
  kernel.ticks++;
  if (kernel.meanwhile)
    kernel.meanwhile();
}

static int take_attribute(const struct nlattr *attribute, void *context) {
  struct model_request *request = context;
  uint16_t type = mnl_attr_get_type(attribute);
  uint32_t value = mnl_attr_get_u32(attribute);

  if (type == ATTR(DEV_INDEX)) {
    request->device = value;
  } else if (type == ATTR(PORT_INDEX)) {
    request->port = value;
  } else if (type == ATTR(RES_CM_IDN) || type == ATTR(RES_LQPN) ||
             type == ATTR(RES_PDN)) {
    request->has_number = true;
    request->number = value;
  }
  return MNL_CB_OK;
}

struct model_request model_parse(const struct nlmsghdr *message) {
  struct model_request request = {.header = *message};
  mnl_attr_parse(message, 0, take_attribute, &request);
  return request;
}

static struct nlmsghdr *begin(void *out, const struct model_request *request,
                              const struct model_device *device) {
  struct nlmsghdr *reply = mnl_nlmsg_put_header(out);
  reply->nlmsg_type = request->header.nlmsg_type;
  reply->nlmsg_seq = request->header.nlmsg_seq;
  if (device) {
    mnl_attr_put_u32(reply, ATTR(DEV_INDEX), device->index);
    mnl_attr_put_strz(reply, ATTR(DEV_NAME), device->name);
  }
  return reply;
}

void model_status(void *out, const struct model_request *request, uint16_t type,
                  int error) {
  struct nlmsghdr *reply = begin(out, request, NULL);
  size_t size = type == NLMSG_DONE ? sizeof(int) : sizeof(struct nlmsgerr);
  reply->nlmsg_type = type;
  *(int *)mnl_nlmsg_put_extra_header(reply, size) = -error;
}

static void put_address(struct nlmsghdr *reply, uint16_t type, const char *text,
                        uint16_t port) {
  uint8_t storage[sizeof(struct sockaddr_storage)] = {0};
  uint16_t big_endian_port = htons(port);
  size_t port_offset = 2;
  uint16_t family = AF_INET;

  if (strncmp(text, "ib:", 3) == 0) {
    family = AF_IB;
    port_offset = 30;
    inet_pton(AF_INET6, text + 3, storage + 8);
  } else if (strchr(text, ':')) {
    family = AF_INET6;
    inet_pton(AF_INET6, text, storage + 8);
  } else {
    inet_pton(AF_INET, text, storage + 4);
  }
  memcpy(storage, &family, sizeof family);
  memcpy(storage + port_offset, &big_endian_port, sizeof big_endian_port);
  mnl_attr_put(reply, type, sizeof storage, storage);
}

static void put_id(struct nlmsghdr *reply, const struct model_id *id) {
  if (id->port)
    mnl_attr_put_u32(reply, ATTR(PORT_INDEX), id->port);
  if (id->qp_number) {
    mnl_attr_put_u32(reply, ATTR(RES_LQPN), id->qp_number);
    mnl_attr_put_u8(reply, ATTR(RES_TYPE), 2);
  }
  mnl_attr_put_u32(reply, ATTR(RES_PS), id->space);
  mnl_attr_put_u8(reply, ATTR(RES_STATE), id->state);
  put_address(reply, ATTR(RES_SRC_ADDR), id->local ? id->local : "0.0.0.0",
              id->local_port);
  put_address(reply, ATTR(RES_DST_ADDR), id->remote ? id->remote : "0.0.0.0",
              id->remote_port);
  if (!kernel.numbers_no_ids)
    mnl_attr_put_u32(reply, ATTR(RES_CM_IDN), id->number);
  if (id->module)
    mnl_attr_put_strz(reply, ATTR(RES_KERN_NAME), id->module);
  else if (id->thread)
    mnl_attr_put_u32(reply, ATTR(RES_PID), id->thread);
  if (kernel.adds_noise)
    mnl_attr_put(reply, FUTURE_ATTRIBUTE, 3, "new");
}

static void put_qp(struct nlmsghdr *reply, const struct model_qp *qp) {
  if (qp->port)
    mnl_attr_put_u32(reply, ATTR(PORT_INDEX), qp->port);
  mnl_attr_put_u32(reply, ATTR(RES_LQPN), qp->number);
  mnl_attr_put_strz(reply, ATTR(RES_KERN_NAME),
                    qp->module ? qp->module : "rdma_cm");
  mnl_attr_put_u8(reply, ATTR(RES_TYPE), qp->type);
  mnl_attr_put_u8(reply, ATTR(RES_STATE), qp->state);
}

static void put_pd(struct nlmsghdr *reply, const struct model_pd *pd) {
  mnl_attr_put_u64(reply, ATTR(RES_USECNT), pd->users);
  if (!kernel.numbers_no_ids)
    mnl_attr_put_u32(reply, ATTR(RES_PDN), pd->number);
  if (pd->module)
    mnl_attr_put_strz(reply, ATTR(RES_KERN_NAME), pd->module);
  else if (pd->thread)
    mnl_attr_put_u32(reply, ATTR(RES_PID), pd->thread);
}

static void put_device(struct nlmsghdr *reply,
                       const struct model_device *device) {
  mnl_attr_put_u32(reply, ATTR(PORT_INDEX), device->last_port);
  mnl_attr_put_u8(reply, ATTR(DEV_NODE_TYPE), device->last_port ? 1 : 2);
  mnl_attr_put_strz(reply, ATTR(DEV_PROTOCOL), device->protocol);
}

static void put_port(struct nlmsghdr *reply, const struct model_device *device,
                     uint32_t port) {
  char netdev[16];
  snprintf(netdev, sizeof netdev, "eth%u", port);
  reply->nlmsg_type = RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET);
  bool is_down = device->down_ports >> port % 32 & 1;
  bool is_init = device->init_ports >> port % 32 & 1;
  mnl_attr_put_u8(reply, ATTR(PORT_STATE), is_down ? 1 : is_init ? 2 : 4);
  mnl_attr_put_u8(reply, ATTR(PORT_PHYS_STATE), is_down ? 2 : 5);
  if (device->ethernet_ports >> port % 32 & 1)
    mnl_attr_put_strz(reply, ATTR(NDEV_NAME), netdev);
  else
    mnl_attr_put_u32(reply, ATTR(LID), 7);
}

static void put_total(struct nlmsghdr *reply, const char *kind, size_t count) {
  struct nlattr *entry = mnl_attr_nest_start(reply, ATTR(RES_SUMMARY_ENTRY));
  mnl_attr_put_strz(reply, ATTR(RES_SUMMARY_ENTRY_NAME), kind);
  mnl_attr_put_u64(reply, ATTR(RES_SUMMARY_ENTRY_CURR), count);
  mnl_attr_nest_end(reply, entry);
}

static void put_totals(struct nlmsghdr *reply,
                       const struct model_device *device) {
  struct nlattr *table = mnl_attr_nest_start(reply, ATTR(RES_SUMMARY));
  kernel.counts++;
  kernel.work += device->id_count / ROWS_WALKED_FOR_A_GET;
  put_total(reply, "pd", device->pd_count);
  put_total(reply, "mr", 0);
  put_total(reply, "qp", device->qp_count);
  put_total(reply, "cm_id", device->id_count + kernel.total_is_off_by);
  if (kernel.adds_noise)
    put_total(reply, "new kind", 5);
  mnl_attr_nest_end(reply, table);
}

static int get_counters(struct nlmsghdr *reply, struct model_device *device) {
  const size_t room = sizeof device->counters / sizeof *device->counters;
  struct nlattr *table = mnl_attr_nest_start(reply, ATTR(STAT_HWCOUNTERS));

  device->counter_gets++;
  for (size_t i = 0; i < room && device->counters[i].name; i++) {
    const struct model_counter *counter = &device->counters[i];
    struct nlattr *entry =
        mnl_attr_nest_start(reply, ATTR(STAT_HWCOUNTER_ENTRY));
    mnl_attr_put_strz(reply, ATTR(STAT_HWCOUNTER_ENTRY_NAME), counter->name);
    mnl_attr_put_u64(reply, ATTR(STAT_HWCOUNTER_ENTRY_VALUE), counter->value);
    mnl_attr_nest_end(reply, entry);
  }
  mnl_attr_nest_end(reply, table);
  return device->counters[0].name ? device->counter_error : EINVAL;
}

static int get_id(struct nlmsghdr *reply, const struct model_device *device,
                  const struct model_request *request) {
  size_t place = model_position(device, request->number);
  kernel.gets++;
  kernel.work++;
  if (place == device->id_count || device->ids[place].number != request->number)
    return ENOENT;
  if (device->ids[place].port != request->port)
    return EAGAIN;
  put_id(reply, &device->ids[place]);
  return 0;
}

static int get_qp(struct nlmsghdr *reply, const struct model_device *device,
                  const struct model_request *request) {
  kernel.qp_gets++;
  if (device->qp_error &&
      (!device->failing_qp || device->failing_qp == request->number))
    return device->qp_error;
  for (size_t i = 0; i < device->qp_count; i++) {
    if (device->qps[i].number != request->number)
      continue;
    if (device->qps[i].port != request->port)
      return EAGAIN;
    put_qp(reply, &device->qps[i]);
    return 0;
  }
  return ENOENT;
}

static int get_pd(struct nlmsghdr *reply, const struct model_device *device,
                  const struct model_request *request) {
  if (kernel.numbers_no_ids || !request->has_number || request->port)
    return EINVAL;
  for (size_t i = 0; i < device->pd_count; i++)
    if (device->pds[i].number == request->number) {
      put_pd(reply, &device->pds[i]);
      return 0;
    }
  return ENOENT;
}

static int answer(struct nlmsghdr *reply, struct model_device *device,
                  const struct model_request *request) {
  device->requests++;
  if (COMMAND(request) == RDMA_NLDEV_CMD_GET) {
    put_device(reply, device);
    return 0;
  }
  if (device->error)
    return device->error;
  if (COMMAND(request) == RDMA_NLDEV_CMD_RES_GET) {
    put_totals(reply, device);
    return 0;
  }
  if (COMMAND(request) == RDMA_NLDEV_CMD_PORT_GET) {
    device->port_gets++;
    put_port(reply, device, request->port);
    return device->port_error;
  }
  if (COMMAND(request) == RDMA_NLDEV_CMD_STAT_GET)
    return get_counters(reply, device);
  if (COMMAND(request) == RDMA_NLDEV_CMD_RES_PD_GET)
    return get_pd(reply, device, request);
  if (kernel.numbers_no_ids || !request->has_number || request->port == 0 ||
      request->port > device->last_port)
    return EINVAL;
  return COMMAND(request) == RDMA_NLDEV_CMD_RES_QP_GET
             ? get_qp(reply, device, request)
             : get_id(reply, device, request);
}

void model_answer(void *out, const struct model_request *request) {
  if (COMMAND(request) == RDMA_NLDEV_CMD_SYS_GET && !kernel.numbers_no_ids) {
    mnl_attr_put_u8(begin(out, request, NULL), RDMA_NLDEV_SYS_ATTR_NETNS_MODE,
                    !kernel.is_exclusive);
    return;
  }
  tick();
  struct model_device *device = model_find_device(request->device);
  int error =
      device ? answer(begin(out, request, device), device, request) : EINVAL;
  if (error)
    model_status(out, request, NLMSG_ERROR, error);
}

/* Gives false if the row did not fit. */
static bool end_entry(struct nlmsghdr *reply, struct nlattr *entry,
                      size_t room) {
  if (reply->nlmsg_len > room) {
    mnl_attr_nest_cancel(reply, entry);
    return false;
  }
  mnl_attr_nest_end(reply, entry);
  return true;
}

/* The walk skips to its position at one instant. From there it goes by number,
 * and lets go of the lock for each row. */
static size_t dump_ids(struct nlmsghdr *reply, size_t room,
                       const struct model_device *device, size_t place) {
  struct nlattr *table = mnl_attr_nest_start(reply, ATTR(RES_CM_ID));
  size_t rows = 0;

  if (kernel.adds_noise)
    mnl_attr_nest_end(reply, mnl_attr_nest_start(reply, ATTR(RES_CM_ID_ENTRY)));
  while (place < device->id_count) {
    struct nlattr *entry = mnl_attr_nest_start(reply, ATTR(RES_CM_ID_ENTRY));
    uint64_t number = device->ids[place].number;
    put_id(reply, &device->ids[place]);
    if (!end_entry(reply, entry, room))
      break;
    rows++;

    kernel.holds_device = true;
    tick();
    kernel.holds_device = false;
    place = model_position(device, number + 1);
  }
  mnl_attr_nest_end(reply, table);
  return rows;
}

static size_t dump_qps(struct nlmsghdr *reply, size_t room,
                       const struct model_device *device, size_t position) {
  struct nlattr *table = mnl_attr_nest_start(reply, ATTR(RES_QP));
  size_t rows = 0;

  kernel.qp_dumps += position == 0;
  for (; position + rows < device->qp_count; rows++) {
    struct nlattr *entry = mnl_attr_nest_start(reply, ATTR(RES_QP_ENTRY));
    put_qp(reply, &device->qps[position + rows]);
    if (!end_entry(reply, entry, room))
      break;
  }
  mnl_attr_nest_end(reply, table);
  return rows;
}

static size_t dump_pds(struct nlmsghdr *reply, size_t room,
                       const struct model_device *device, size_t position) {
  struct nlattr *table = mnl_attr_nest_start(reply, ATTR(RES_PD));
  size_t rows = 0;

  for (; position + rows < device->pd_count; rows++) {
    struct nlattr *entry = mnl_attr_nest_start(reply, ATTR(RES_PD_ENTRY));
    put_pd(reply, &device->pds[position + rows]);
    if (!end_entry(reply, entry, room))
      break;
  }
  mnl_attr_nest_end(reply, table);
  return rows;
}

bool model_continue_dump(void *out, size_t room,
                         struct model_request *request) {
  size_t rows = 0;
  int error = 0;

  tick();
  struct model_device *device = model_find_device(request->device);
  if (COMMAND(request) == RDMA_NLDEV_CMD_GET) {
    error = kernel.list_error;
    rows = !error && request->position < kernel.device_count;
    device = rows ? kernel.devices[request->position] : NULL;
    if (device)
      put_device(begin(out, request, device), device);
  } else if (!device || device->error) {
    error = device ? device->error : EINVAL;
  } else if (COMMAND(request) == RDMA_NLDEV_CMD_RES_QP_GET) {
    error = device->qp_error;
    if (!error)
      rows = dump_qps(begin(out, request, device), room, device,
                      request->position);
  } else if (COMMAND(request) == RDMA_NLDEV_CMD_RES_PD_GET) {
    rows =
        dump_pds(begin(out, request, device), room, device, request->position);
  } else if (COMMAND(request) == RDMA_NLDEV_CMD_RES_CM_ID_GET) {
    device->requests++;
    kernel.dumps += request->position == 0;
    rows =
        dump_ids(begin(out, request, device), room, device, request->position);
    kernel.work += request->position / ROWS_WALKED_FOR_A_GET + rows / 2;
  }

  request->position += rows;
  if (rows == 0)
    model_status(out, request, NLMSG_DONE, error);
  return rows > 0;
}
