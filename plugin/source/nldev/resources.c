/* Requests about CM IDs and QPs: dumps, and gets by number. */
#include "private.h"

#include <errno.h>

struct dump {
  struct decoder decoder;
  cm_id_list *ids;
  queue_pair_list *qps;
  page_handler *handle;
  void *context;
};

static int pass_page(const struct nlmsghdr *message, bool had_room,
                     void *context) {
  const struct dump *dump = context;

  dump->ids->count = 0;
  int status = decode_id_table(message, &dump->decoder, dump->ids);
  if (status || dump->ids->count == 0)
    return status;
  const struct page page = {dump->ids->items, dump->ids->count, had_room};
  return dump->handle(&page, dump->context);
}

int nldev_dump_ids(struct nldev *nldev, const struct device_info *device,
                   unsigned stagger, page_handler *handle, void *context) {
  const struct request request =
      request_about(RDMA_NLDEV_CMD_RES_CM_ID_GET, device->index);
  struct dump dump = {.decoder = {device, &nldev->modules},
                      .ids = &nldev->page,
                      .handle = handle,
                      .context = context};
  return link_dump(nldev->link, &request, stagger, pass_page, &dump);
}

static int append_qps(const struct nlmsghdr *message, bool had_room,
                      void *context) {
  const struct dump *dump = context;
  (void)had_room;
  return decode_qp_table(message, &dump->decoder, dump->qps);
}

int nldev_dump_qps(struct nldev *nldev, const struct device_info *device,
                   queue_pair_list *rows) {
  const struct request request =
      request_about(RDMA_NLDEV_CMD_RES_QP_GET, device->index);
  struct dump dump = {.decoder = {device, &nldev->modules}, .qps = rows};
  rows->count = 0;
  return link_dump(nldev->link, &request, 0, append_qps, &dump);
}

struct domain_dump {
  struct decoder decoder;
  domain_list *domains;
};

static int take_domains(const struct nlmsghdr *message, bool had_room,
                        void *context) {
  const struct domain_dump *dump = context;
  (void)had_room;
  return decode_domains(message, &dump->decoder, dump->domains);
}

int nldev_read_domains(struct nldev *nldev, const struct device_info *device,
                       bool in_detail, domain_list *domains) {
  static const uint16_t commands[] = {RDMA_NLDEV_CMD_RES_PD_GET,
                                      RDMA_NLDEV_CMD_RES_QP_GET,
                                      RDMA_NLDEV_CMD_RES_MR_GET};
  struct domain_dump dump = {{device, &nldev->modules}, domains};
  int status = 0;

  domains->count = 0;
  for (size_t i = 0; i < (in_detail ? LENGTH(commands) : 1) && !status; i++) {
    const struct request request = request_about(commands[i], device->index);
    status = link_dump(nldev->link, &request, 0, take_domains, &dump);
  }
  return status;
}

struct gets {
  struct decoder decoder;
  uint16_t command;
  uint16_t number_attribute;
  struct query *queries;
  size_t count;
  union { /* as `command` says */
    struct cm_id *ids;
    struct queue_pair *qps;
  };
  /* The round being asked, and the query behind each of its requests. */
  struct request requests[NLDEV_BATCH];
  size_t asked[NLDEV_BATCH];
  size_t request_count;
};

static int store_answer(size_t request_index, const struct nlmsghdr *message,
                        int error, void *context) {
  const struct gets *gets = context;
  size_t i = gets->asked[request_index];
  struct query *query = &gets->queries[i];
  bool is_qp = gets->command == RDMA_NLDEV_CMD_RES_QP_GET;

  if (error == -ENOENT || error == -EAGAIN) {
    query->answer = error == -ENOENT ? ANSWER_ABSENT : ANSWER_PORTLESS;
    return 0;
  }
  if (is_qp && (error == -EOPNOTSUPP || error == -ENOSYS)) {
    query->answer = ANSWER_UNSUPPORTED;
    return 0;
  }
  if (error)
    return error;

  query->answer = ANSWER_FOUND;
  int status = is_qp ? decode_qp(message, &gets->decoder, &gets->qps[i])
                     : decode_id(message, &gets->decoder, &gets->ids[i]);
  if (status)
    return status;
  uint32_t number = is_qp ? gets->qps[i].number : gets->ids[i].number;
  return number == query->number ? 0 : -EBADMSG;
}

static void add_request(struct gets *gets, size_t query, uint32_t port) {
  gets->asked[gets->request_count] = query;
  gets->requests[gets->request_count++] = (struct request){
      gets->command,
      3,
      {{RDMA_NLDEV_ATTR_DEV_INDEX, gets->decoder.device->index},
       {RDMA_NLDEV_ATTR_PORT_INDEX, port},
       {gets->number_attribute, gets->queries[query].number}}};
}

static int ask_round(struct nldev *nldev, struct gets *gets) {
  size_t count = gets->request_count;
  gets->request_count = 0;
  return link_ask(nldev->link, gets->requests, count, store_answer, gets);
}

/* A get must name a port, and gives EAGAIN for a row on any other. */
static int ask(struct nldev *nldev, struct gets *gets) {
  const struct device_info *device = gets->decoder.device;

  for (size_t i = 0; i < gets->count; i++) {
    uint32_t port = gets->queries[i].port;
    add_request(gets, i, port == PORT_ANY ? device->first_port : port);
  }
  int status = ask_round(nldev, gets);

  bool searching = true;
  for (uint32_t port = device->first_port;
       port <= device->last_port && searching && status == 0; port++) {
    searching = false;
    for (size_t i = 0; i < gets->count; i++) {
      const struct query *query = &gets->queries[i];
      if (query->answer != ANSWER_PORTLESS || query->port == PORT_ANY)
        continue;
      searching = true;
      if (query->port != port)
        add_request(gets, i, port);
    }
    status = ask_round(nldev, gets);
  }
  return status;
}

bool nldev_can_get(const struct device_info *device) {
  return device->first_port > 0 && device->last_port > 0;
}

int nldev_get_ids(struct nldev *nldev, const struct device_info *device,
                  struct query *queries, size_t count, struct cm_id *rows) {
  struct gets gets = {.decoder = {device, &nldev->modules},
                      .command = RDMA_NLDEV_CMD_RES_CM_ID_GET,
                      .number_attribute = RDMA_NLDEV_ATTR_RES_CM_IDN,
                      .queries = queries,
                      .count = count,
                      .ids = rows};
  return ask(nldev, &gets);
}

int nldev_get_qps(struct nldev *nldev, const struct device_info *device,
                  struct query *queries, size_t count,
                  struct queue_pair *rows) {
  struct gets gets = {.decoder = {device, &nldev->modules},
                      .command = RDMA_NLDEV_CMD_RES_QP_GET,
                      .number_attribute = RDMA_NLDEV_ATTR_RES_LQPN,
                      .queries = queries,
                      .count = count,
                      .qps = rows};
  return ask(nldev, &gets);
}

bool cm_id_continues(const struct cm_id *earlier, const struct cm_id *later) {
  /* A row does not always name its thread, and may gain a port. */
  bool same_owner =
      earlier->module == later->module &&
      (earlier->thread == later->thread || !earlier->thread || !later->thread);
  bool same_port =
      earlier->local.port == later->local.port || earlier->local.port == 0;
  bool same_peer = earlier->state != CM_CONNECT || later->state != CM_CONNECT ||
                   endpoint_equal(&earlier->remote, &later->remote);
  return same_owner && same_port && same_peer &&
         earlier->port_space == later->port_space;
}
