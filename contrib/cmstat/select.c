#include "select.h"

#include "messages.h"

#include <string.h>

static bool allows(const number_list *list, bool is_present, uint32_t number) {
  for (size_t i = 0; is_present && i < list->count; i++)
    if (list->items[i] == number)
      return true;
  return list->count == 0;
}

static bool allows_word(const word_list *list, const char *word) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i], word) == 0)
      return true;
  return list->count == 0;
}

static bool is_wanted(const struct wanted *wanted, const struct device *device,
                      const struct tracked_id *tracked) {
  const struct process *process = tracked->process;
  return allows_word(&wanted->services, service_of(tracked)) &&
         allows(&wanted->states, !tracked->is_bare_qp, tracked->id.state) &&
         allows(&wanted->pids, process, process ? process->pid : 0) &&
         allows(&wanted->ids, tracked->id.has_number, tracked->id.number) &&
         allows(&wanted->ports, true, tracked->id.port) &&
         filter_matches(&wanted->by_rule_keys, device, tracked);
}

static void add_rows(row_list *rows, const struct wanted *wanted,
                     const struct device *device, const tracked_list *list) {
  for (size_t i = 0; i < list->count; i++)
    if (is_wanted(wanted, device, &list->items[i]))
      *(struct row *)allocated(array_append(rows)) = (struct row){
          device, &list->items[i], {.transport = device->info.transport}};
}

static int compare_endpoints(const struct endpoint *a,
                             const struct endpoint *b) {
  int order = memcmp(&a->address, &b->address, sizeof a->address);
  return order ? order : COMPARE(a->port, b->port);
}

static int compare_rows(const void *a_pointer, const void *b_pointer) {
  const struct row *a_row = a_pointer;
  const struct row *b_row = b_pointer;
  const struct tracked_id *a = a_row->tracked;
  const struct tracked_id *b = b_row->tracked;
  int order = 0;

  if (a_row->device != b_row->device)
    order = strverscmp(a_row->device->info.name, b_row->device->info.name);
  if (order == 0)
    order = COMPARE(a->id.port, b->id.port);
  if (order == 0)
    order = COMPARE(a->is_bare_qp, b->is_bare_qp);
  if (order == 0)
    order = compare_endpoints(&a->id.local, &b->id.local);
  if (order == 0)
    order = compare_endpoints(&a->id.remote, &b->id.remote);
  if (order == 0)
    order = COMPARE(a->id.number, b->id.number);
  return order ? order : COMPARE(a->id.qp_number, b->id.qp_number);
}

void select_rows(row_list *rows, const struct snapshot *snapshot,
                 const struct wanted *wanted) {
  rows->count = 0;
  for (size_t i = 0; i < snapshot->device_count; i++) {
    const struct device *device = snapshot->devices[i];
    if (device->reading != READING_FRESH)
      continue;
    add_rows(rows, wanted, device, &device->ids);
    add_rows(rows, wanted, device, &device->bare_qps);
  }
  array_sort(rows, compare_rows);
}

int describe_ports(const row_list *rows, struct nldev *nldev) {
  int failure = 0;

  for (size_t i = 0; i < rows->count; i++) {
    struct row *row = &rows->items[i];
    uint32_t port = row->tracked->id.port;
    int status = 0;

    if (i > 0 && row[-1].device == row->device &&
        row[-1].tracked->id.port == port)
      row->port = row[-1].port;
    else if (port != PORT_ANY)
      status = nldev_get_port(nldev, &row->device->info, port, &row->port);
    if (status)
      failure = status;
  }
  nldev_close(nldev);
  return failure;
}
