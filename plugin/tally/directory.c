#include "directory.h"

#include <errno.h>
#include <string.h>

static int open_host(struct directory *directory) {
  const struct name name = {"host"};
  struct subject *host =
      subjects_get(&directory->subjects, SUBJECT_HOST, &name);
  if (!host)
    return -ENOMEM;

  host->started |=
      GAUGE_BIT(GAUGE_TOTAL) | GAUGE_BIT(GAUGE_STUCK) | GAUGE_BIT(GAUGE_PEERS);
  for (int state = CM_IDLE; state <= CM_DESTROYING; state++)
    host->started |= GAUGE_BIT(GAUGE_STATES + state);
  for (int space = SPACE_TCP; space <= SPACE_IPOIB; space++)
    host->started |= GAUGE_BIT(GAUGE_SPACES + space);
  host->has_counters = host->read.kept = true;
  directory->host = host;
  return 0;
}

static int keep_service(struct directory *directory, const char *service,
                        bool is_pinned, struct subject **kept) {
  const struct name name = name_of("service", service);

  *kept = is_pinned ? subjects_get(&directory->subjects, SUBJECT_SERVICE, &name)
                    : subjects_find(&directory->subjects, &name);
  if (!*kept)
    return is_pinned ? -ENOMEM : 0;
  (*kept)->read.kept = true;
  if (is_pinned)
    (*kept)->started |= GAUGE_BIT(GAUGE_TOTAL) |
                        GAUGE_BIT(GAUGE_STATES + CM_CONNECT) |
                        GAUGE_BIT(GAUGE_STATES + CM_LISTEN);
  return 0;
}

static int open_services(struct directory *directory) {
  const string_list *pinned = &directory->options->always_report;
  const rule_list *rules = directory->rules;
  struct subject *unused;

  if (array_reserve(&directory->services, rules->count + 1))
    return -ENOMEM;
  struct subject **services = directory->services.items;
  for (size_t i = 0; i < pinned->count; i++)
    if (keep_service(directory, pinned->items[i], true, &unused))
      return -ENOMEM;
  for (size_t i = 0; i < rules->count; i++)
    if (keep_service(directory, rules->items[i].service,
                     !rules->items[i].builtin, &services[i]))
      return -ENOMEM;
  return keep_service(directory, OTHER_SERVICE, false, &services[rules->count]);
}

struct subject *directory_service(struct directory *directory,
                                  const struct tracked_id *tracked) {
  const rule_list *rules = directory->rules;
  size_t index =
      tracked->rule ? (size_t)(tracked->rule - rules->items) : rules->count;
  struct subject **service = &directory->services.items[index];

  if (!*service) {
    const struct name name = name_of("service", service_of(tracked));
    *service = subjects_get(&directory->subjects, SUBJECT_SERVICE, &name);
  }
  return *service;
}

static const char *or_unknown(const char *name) {
  return name && *name ? name : "unknown";
}

/* Leaves the name empty if no path matches. */
static struct name name_of_cgroup(const regex_t *regex,
                                  const struct process *process) {
  regmatch_t groups[2];

  FOR_EACH_CGROUP (path, process)
    if (regexec(regex, path, LENGTH(groups), groups, 0) == 0 &&
        groups[1].rm_eo > groups[1].rm_so)
      return name_of_part("cgroup", path + groups[1].rm_so,
                          (size_t)(groups[1].rm_eo - groups[1].rm_so));
  return (struct name){""};
}

static int by_address(const void *a, const void *b) {
  return memcmp(a, b, sizeof(void *));
}

static size_t claim_index(const struct directory *directory,
                          const struct process *process) {
  return array_lower_bound(&directory->owners, &process, by_address);
}

static void claim_for(struct directory *directory,
                      const struct process *process) {
  size_t index = claim_index(directory, process);
  struct claim *claim = &directory->processes.items[index];
  struct claim *cgroup = &directory->cgroups.items[index];

  if (claim->ids++ == 0) {
    claim->name = name_of("process", or_unknown(process ? process->name : ""));
    if (process && directory->has_cgroups)
      cgroup->name = name_of_cgroup(directory->options->cgroup_name, process);
  }
  cgroup->ids += cgroup->name.text[0] != '\0';
}

static int reset_claims(claim_list *claims, size_t count) {
  if (array_reserve(claims, count))
    return -ENOMEM;
  memset(claims->items, 0, count * sizeof *claims->items);
  claims->count = count;
  return 0;
}

static int open_processes(struct directory *directory,
                          const struct snapshot *snapshot) {
  size_t places = directory->options->max_processes;

  directory->owners.count = 0;
  for (size_t i = 0; i < snapshot->device_count; i++)
    for (size_t j = 0; j < snapshot->devices[i]->ids.count; j++) {
      const struct process *process =
          snapshot->devices[i]->ids.items[j].process;
      size_t place = claim_index(directory, process);
      if (place < directory->owners.count &&
          directory->owners.items[place] == process)
        continue;
      if (!array_insert(&directory->owners, place))
        return -ENOMEM;
      directory->owners.items[place] = process;
    }
  if (reset_claims(&directory->processes, directory->owners.count + 1) ||
      reset_claims(&directory->cgroups, directory->owners.count + 1))
    return -ENOMEM;
  for (size_t i = 0; i < snapshot->device_count; i++) {
    const tracked_list *ids = &snapshot->devices[i]->ids;
    for (size_t j = 0; j < ids->count; j++)
      if (!ids->items[j].id.module)
        claim_for(directory, ids->items[j].process);
  }

  if (directory->has_owners &&
      settle_claims(&directory->subjects,
                    (struct cap){SUBJECT_PROCESS, "process", places},
                    &directory->processes))
    return -ENOMEM;
  return settle_claims(&directory->subjects,
                       (struct cap){SUBJECT_CGROUP, "cgroup", places},
                       &directory->cgroups);
}

int directory_begin_read(struct directory *directory,
                         const struct snapshot *snapshot,
                         const rule_list *rules) {
  const struct tally_options *options = directory->options;

  /* Places are not handed out on the strength of partial sums. */
  directory->has_owners = snapshot->complete && options->report_owners;
  directory->has_cgroups = snapshot->complete && options->cgroup_name;
  directory->rules = rules;
  directory->modules.count = 0;
  subjects_begin_read(&directory->subjects);
  if (open_host(directory) || open_services(directory))
    return -ENOMEM;
  return directory->has_owners || directory->has_cgroups
             ? open_processes(directory, snapshot)
             : 0;
}

static struct subject *module_subject(struct directory *directory,
                                      const char *module) {
  for (size_t i = 0; i < directory->modules.count; i++)
    if (directory->modules.items[i].module == module)
      return directory->modules.items[i].subject;

  const struct name name = name_of("module", or_unknown(module));
  struct module_subject *known = array_append(&directory->modules);
  if (!known)
    return NULL;
  known->module = module;
  known->subject = subjects_get(&directory->subjects, SUBJECT_MODULE, &name);
  return known->subject;
}

size_t directory_sums(struct directory *directory,
                      const struct tracked_id *tracked,
                      struct subject *sums[MAX_SUMS]) {
  const char *module = tracked->id.module;
  size_t claim = claim_index(directory, tracked->process);
  size_t count = 0;

  sums[count++] = directory->host;
  sums[count++] = directory_service(directory, tracked);
  if (directory->has_owners)
    sums[count++] = module ? module_subject(directory, module)
                           : directory->processes.items[claim].subject;
  if (!sums[1] || !sums[count - 1])
    return 0;
  if (directory->has_cgroups && !module &&
      directory->cgroups.items[claim].subject)
    sums[count++] = directory->cgroups.items[claim].subject;
  return count;
}

/* Two devices can meet in one name only by a race of renames, or by a name made
 * to look hashed. Their sum would be a wrong number, so neither is sent. */
static void keep_for_device(struct subject *subject,
                            const struct device *device) {
  subject->read.withheld |=
      subject->read.kept || device->reading == READING_MISSING;
  subject->read.kept = true;
}

static int add_resource(struct subject *subject,
                        const struct resource_total *total) {
  const struct name instance = name_of("res", or_unknown(total->kind));
  struct resource_series *series = NULL;

  for (size_t i = 0; i < subject->resources.count && !series; i++)
    if (strcmp(subject->resources.items[i].instance.text, instance.text) == 0)
      series = &subject->resources.items[i];
  if (!series && subject->resources.count == MAX_RESOURCE_KINDS)
    return 0;
  if (!series)
    series = array_append(&subject->resources);
  if (!series)
    return -ENOMEM;
  series->instance = instance;
  series->objects += total->objects;
  return 0;
}

static int open_ports(struct directory *directory,
                      const struct device *device) {
  const struct device_info *info = &device->info;

  if (array_reserve(&directory->ports, (size_t)info->last_port + 2))
    return -ENOMEM;
  for (uint32_t port = info->first_port; port <= info->last_port; port++) {
    const struct name name = name_of_port(info->name, port);
    struct subject *subject =
        subjects_get(&directory->subjects, SUBJECT_PORT, &name);
    if (!subject)
      return -ENOMEM;
    subject->started |= GAUGE_BIT(GAUGE_TOTAL);
    keep_for_device(subject, device);
    directory->ports.items[port] = subject;
  }

  const struct name name = name_of_port(info->name, PORT_ANY);
  struct subject *any = subjects_get(&directory->subjects, SUBJECT_PORT, &name);
  if (!any)
    return -ENOMEM;
  keep_for_device(any, device);
  directory->ports.items[info->last_port + 1] = any;
  return 0;
}

int directory_open_device(struct directory *directory,
                          const struct device *device) {
  const struct name name = name_of_device(device->info.name);
  struct subject *subject =
      subjects_get(&directory->subjects, SUBJECT_DEVICE, &name);
  if (!subject)
    return -ENOMEM;

  keep_for_device(subject, device);
  subject->created += device->created;
  subject->has_counters = device->has_history;
  for (size_t i = 0; i < device->totals.count; i++)
    if (add_resource(subject, &device->totals.kinds[i]))
      return -ENOMEM;
  return directory->options->report_ports ? open_ports(directory, device) : 0;
}

struct subject *directory_port(const struct directory *directory,
                               const struct device *device, uint32_t port) {
  const struct device_info *info = &device->info;
  if (!directory->options->report_ports)
    return NULL;
  bool is_numbered = port >= info->first_port && port <= info->last_port;
  return directory->ports.items[is_numbered ? port : info->last_port + 1];
}

void directory_clear(struct directory *directory) {
  subjects_clear(&directory->subjects);
  free(directory->services.items);
  free(directory->owners.items);
  free(directory->ports.items);
  free(directory->modules.items);
  free(directory->processes.items);
  free(directory->cgroups.items);
}
