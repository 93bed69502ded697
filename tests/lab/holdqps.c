/* Holds queue pairs that have no CM ID, as a plain verbs program does, until
 * it is killed.
 *
 *   holdqps DEVICE COUNT
 *
 * It returns once all exist, and prints the pid of the holder.
 */
#include "cm.h"

#include <string.h>

static struct ibv_context *open_device(const char *name) {
  struct ibv_device **devices = ibv_get_device_list(NULL);
  TRY(!devices);
  for (; *devices; devices++)
    if (strcmp(ibv_get_device_name(*devices), name) == 0)
      return ibv_open_device(*devices);
  errx(1, "no device %s", name);
}

int main(int argc, char **argv) {
  if (argc != 3)
    errx(2, "expected DEVICE COUNT");
  int count = parse_number(argv[2], 1);

  int ready = detach();
  struct ibv_context *device = open_device(argv[1]);
  TRY(!device);
  struct ibv_pd *domain = ibv_alloc_pd(device);
  struct ibv_cq *completions = ibv_create_cq(device, 1, NULL, NULL, 0);
  TRY(!domain || !completions);

  /* With a shared receive queue, each QP costs one mapping and not two. */
  struct ibv_srq *receives = ibv_create_srq(
      domain, &(struct ibv_srq_init_attr){.attr = {.max_wr = 1, .max_sge = 1}});
  TRY(!receives);
  for (int i = 0; i < count; i++) {
    struct ibv_qp_init_attr wanted = {.send_cq = completions,
                                      .recv_cq = completions,
                                      .srq = receives,
                                      .cap = {.max_send_wr = 1},
                                      .qp_type = IBV_QPT_RC};
    TRY(!ibv_create_qp(domain, &wanted));
  }
  report_ready(ready);
  hold();
}
