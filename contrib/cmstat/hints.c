#include "hints.h"

#include "messages.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

static void check_service(const char *service, const struct rule_set *rules) {
  size_t count = rules->services.count;
  const char **names = allocated(calloc(count, sizeof *names));
  bool is_named = false;

  for (size_t i = 0; i < count; i++) {
    names[i] = rules->services.items[i]->name;
    is_named |=
        strcmp(service, names[i]) == 0 || fnmatch(service, names[i], 0) == 0;
  }
  if (!is_named)
    say("no rule names the service \"%s\"; did you mean \"%s\"?", service,
        text_nearest(service, names, count));
  free(names);
}

static void check_device(const char *glob, const struct snapshot *snapshot) {
  for (size_t i = 0; i < snapshot->device_count; i++)
    if (fnmatch(glob, snapshot->devices[i]->info.name, 0) == 0)
      return;
  say("no device matches \"%s\"; `rdma link` lists them", glob);
}

static void check_port(const char *text, const struct snapshot *snapshot) {
  uint32_t port = (uint32_t)strtoul(text, NULL, 10);
  for (size_t i = 0; i < snapshot->device_count; i++) {
    const struct device_info *device = &snapshot->devices[i]->info;
    if (port >= device->first_port && port <= device->last_port)
      return;
  }
  if (strcmp(text, "any") != 0)
    say("no device has a port %" PRIu32
        "; did you mean --local-port or --remote-port?",
        port);
}

void hint_at_slips(const struct wanted *wanted, const struct snapshot *snapshot,
                   const struct rule_set *rules) {
  for (size_t i = 0; i < wanted->services.count; i++)
    check_service(wanted->services.items[i], rules);
  for (size_t i = 0; i < wanted->devices.count; i++)
    check_device(wanted->devices.items[i], snapshot);
  for (size_t i = 0; i < wanted->ports.count; i++)
    check_port(wanted->ports.items[i], snapshot);
}
