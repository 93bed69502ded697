/* Writes a seed for the replies fuzzer: what the model says in three reads.
 *
 *   record OPTIONS-BYTE >SEED */
#include "../unit/model/kernel.h"

#include "rdma_cm/collect.h"

#include <stdio.h>

enum { WITH_QPS = 1, NOISY = 2, AS_COMMAND = 4, UNNUMBERED = 8, PAGES = 16 };

static void write_datagram(const void *data, size_t length) {
  uint16_t prefix = (uint16_t)length;
  fwrite(&prefix, sizeof prefix, 1, stdout);
  fwrite(data, 1, length, stdout);
}

static void add_ids(struct model_device *device, size_t count) {
  static const char *const addresses[] = {"192.0.2.1", "2001:db8::1",
                                          "ib:fe80::1"};
  for (size_t i = 0; i < count; i++) {
    device->next_number += 2;
    model_add_id(device,
                 (struct model_id){.port = model_random(3),
                                   .state = i % 2 ? CM_CONNECT : CM_LISTEN,
                                   .module = i % 3 ? "rpcrdma" : NULL,
                                   .local = addresses[i % 3],
                                   .remote = addresses[i % 3],
                                   .qp_number = 17});
  }
}

int main(int argc, char **argv) {
  static atomic_bool cancelled;
  int options = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
  struct settings settings = settings_default();

  settings.report_qps = options & WITH_QPS;
  settings.report_verbs = settings.wants.verbs_detail =
      settings.wants.bare_qps = options & AS_COMMAND;
  settings.wants.messages = settings.wants.sessions = false;
  model_reset((uint64_t)options);
  kernel.on_datagram = write_datagram;
  kernel.adds_noise = options & NOISY;
  kernel.numbers_no_ids = options & UNNUMBERED;
  kernel.small_reply_percent = 100;
  struct model_device *device = model_add_device("dev", 2);
  model_add_qp(device, (struct model_qp){17, 1, QP_RTS, QP_TYPE_RC, NULL});
  add_ids(device, options & PAGES ? 14 : 2);

  model_add_pd(device, (struct model_pd){.module = "rpcrdma", .users = 3});

  struct collector *collector = collector_new(&settings, &cancelled);
  putchar(options);
  for (nanoseconds now = 0; now < 3; now++) {
    collector_read(collector, now, settings.wants);
    model_remove_ids(device, 0, 1);
    add_ids(device, 2);
  }
  collector_free(collector);
  model_reset(0);
  return 0;
}
