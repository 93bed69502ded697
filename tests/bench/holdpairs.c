/* Holds both ends of many connections, each with a QP, until it is killed.
 *
 *   holdpairs ADDRESS PORT COUNT
 *
 * It returns once all are up, and prints the pid of the holder. */
#include "../lab/cm.h"

static struct rdma_cm_id *new_id(struct rdma_event_channel *channel) {
  struct rdma_cm_id *id;
  TRY(!channel);
  TRY(rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
  return id;
}

static struct rdma_cm_id *expect(struct rdma_event_channel *channel,
                                 enum rdma_cm_event_type event) {
  struct rdma_cm_id *id = await_event(channel, event);
  if (!id)
    errx(1, "the connection failed");
  return id;
}

static void add_qp(struct rdma_cm_id *id) {
  static struct ibv_cq *cq;
  if (!cq)
    cq = ibv_create_cq(id->verbs, 1, NULL, NULL, 0);
  struct ibv_qp_init_attr attributes = {.send_cq = cq,
                                        .recv_cq = cq,
                                        .cap = {1, 1, 1, 1, 0},
                                        .qp_type = IBV_QPT_RC};
  TRY(!cq || rdma_create_qp(id, NULL, &attributes));
}

int main(int argc, char **argv) {
  if (argc != 4)
    errx(2, "expected ADDRESS PORT COUNT");
  struct sockaddr_storage address =
      parse_address(argv[1], parse_number(argv[2], 1), RDMA_PS_TCP);
  int count = parse_number(argv[3], 1);
  int ready = detach();

  struct rdma_event_channel *server = rdma_create_event_channel();
  struct rdma_event_channel *clients = rdma_create_event_channel();
  struct rdma_cm_id *listener = new_id(server);
  TRY(rdma_bind_addr(listener, (struct sockaddr *)&address));
  TRY(rdma_listen(listener, 8));

  for (int i = 0; i < count; i++) {
    struct rdma_cm_id *client = new_id(clients);
    resolve_address(client, &address);
    resolve_route(client);
    add_qp(client);
    TRY(rdma_connect(client, NULL));

    struct rdma_cm_id *accepted = expect(server, RDMA_CM_EVENT_CONNECT_REQUEST);
    add_qp(accepted);
    TRY(rdma_accept(accepted, NULL));
    expect(clients, RDMA_CM_EVENT_ESTABLISHED);
    expect(server, RDMA_CM_EVENT_ESTABLISHED);
  }
  report_ready(ready);
  hold();
}
