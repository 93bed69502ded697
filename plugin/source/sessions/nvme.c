/* NVMe over Fabrics controllers. */
#include "consumer.h"

/* traddr=192.0.2.7,trsvcid=4420,host_traddr=192.0.2.1 */
static void parse_address(char *text, struct session *session) {
  uint16_t port = 0;

  for (char *value; (value = strsep(&text, ","));) {
    const char *key = strsep(&value, "=");
    if (value && strcmp(key, "traddr") == 0)
      session->remote = endpoint_from_text(value);
    else if (value && strcmp(key, "host_traddr") == 0)
      session->local = endpoint_from_text(value);
    else if (value && strcmp(key, "trsvcid") == 0)
      port = (uint16_t)strtoul(value, NULL, 10);
  }
  session->remote.port = port;
}

static int describe(int folder, const char *name, struct record *record) {
  char text[512];
  uint64_t queues = 0;

  int status = sysfs_text(text, sizeof text, folder, "%s/transport", name);
  record->is_foreign = status == 0 && strcmp(text, "rdma") != 0;
  if (status || record->is_foreign)
    return status;

  status =
      sysfs_text(record->target, TARGET_SIZE, folder, "%s/subsysnqn", name);
  if (status == 0)
    status = sysfs_number(&queues, folder, "%s/queue_count", name);
  if (status == 0)
    status = sysfs_text(text, sizeof text, folder, "%s/address", name);
  if (status)
    return status;
  /* It has no subsystem until it has first connected. Until then, whoever runs
   * `nvme connect` is told of a failure. */
  if (strcmp(record->target, "(efault)") == 0)
    return -ENOENT;
  parse_address(text, &record->session);
  record->session.queues = (uint32_t)queues;
  record->session.is_removed_by_kernel = true;
  return 0;
}

const struct consumer nvme_consumer = {
    .title = "NVMe",
    .module = "nvme_rdma",
    .list = list_class,
    .class_folder = "/sys/class/nvme",
    .up_state = "live",
    .absent_states = {"new", "deleting", "deleting (no IO)"},
    .describe = describe,
};
