/* Holds protection domains with one memory region each, until it is killed.
 *
 *   holdpds NAME COUNT
 *
 * NAME is the process name to take. It returns once all exist, and prints the
 * pid of the holder. After SIGUSR1 it replaces the oldest, again and again.
 */
#include "cm.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { PAUSE_USEC = 1000 };

static struct ibv_mr *make_domain(struct ibv_context *device) {
  static char memory[64];
  struct ibv_pd *domain = ibv_alloc_pd(device);
  TRY(!domain);
  struct ibv_mr *region = ibv_reg_mr(domain, memory, sizeof memory, 0);
  TRY(!region);
  return region;
}

static void destroy_domain(struct ibv_mr *region) {
  struct ibv_pd *domain = region->pd;
  TRY(ibv_dereg_mr(region));
  TRY(ibv_dealloc_pd(domain));
}

int main(int argc, char **argv) {
  sigset_t cue;

  if (argc != 3)
    errx(2, "expected NAME COUNT");
  size_t count = (size_t)parse_number(argv[2], 1);
  prctl(PR_SET_NAME, argv[1]);
  sigemptyset(&cue);
  sigaddset(&cue, SIGUSR1);
  sigprocmask(SIG_BLOCK, &cue, NULL);

  int ready = detach();
  struct ibv_device **devices = ibv_get_device_list(NULL);
  TRY(!devices || !devices[0]);
  struct ibv_context *device = ibv_open_device(devices[0]);
  struct ibv_mr **regions = calloc(count, sizeof *regions);
  TRY(!device || !regions);
  for (size_t i = 0; i < count; i++)
    regions[i] = make_domain(device);
  report_ready(ready);

  while (sigwaitinfo(&cue, NULL) < 0) {
  }
  for (;;)
    for (size_t i = 0; i < count; i++) {
      destroy_domain(regions[i]);
      regions[i] = make_domain(device);
      usleep(PAUSE_USEC);
    }
}
