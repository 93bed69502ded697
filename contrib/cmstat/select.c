#include "select.h"

#include "messages.h"

static void add_row(row_list *rows, const struct filter *filter,
                    struct row row) {
  row.facts.service = row.verdict->service->name;
  if (filter_matches(filter, &row.facts))
    *(struct row *)allocated(array_append(rows)) = row;
}

static void add_rows(row_list *rows, const struct filter *filter,
                     const struct device *device,
                     const struct device_verdicts *verdicts) {
  for (size_t i = 0; i < device->ids.count; i++) {
    const struct tracked_id *tracked = &device->ids.items[i];
    add_row(rows, filter,
            (struct row){candidate_of_id(device, tracked),
                         verdicts->ids.items[i], device, tracked,
                         tracked->qp_state});
  }
  for (size_t i = 0; i < device->bare_qps.count; i++) {
    const struct tracked_qp *tracked = &device->bare_qps.items[i];
    add_row(rows, filter,
            (struct row){candidate_of_qp(device, tracked),
                         verdicts->bare_qps.items[i], device, NULL,
                         tracked->qp.state});
  }
}

static int compare_endpoints(const struct endpoint *a,
                             const struct endpoint *b) {
  int order = memcmp(&a->address, &b->address, sizeof a->address);
  return order ? order : COMPARE(a->port, b->port);
}

static int compare_rows(const void *a_pointer, const void *b_pointer) {
  const struct row *a_row = a_pointer;
  const struct row *b_row = b_pointer;
  const struct cm_id *a = &a_row->facts.id;
  const struct cm_id *b = &b_row->facts.id;
  int order = 0;

  if (a_row->device != b_row->device)
    order = strverscmp(a_row->device->title, b_row->device->title);
  if (order == 0)
    order = COMPARE(a->port, b->port);
  if (order == 0)
    order = COMPARE(!a_row->tracked, !b_row->tracked);
  if (order == 0)
    order = compare_endpoints(&a->local, &b->local);
  if (order == 0)
    order = compare_endpoints(&a->remote, &b->remote);
  if (order == 0)
    order = COMPARE(a->number, b->number);
  return order ? order : COMPARE(a->qp_number, b->qp_number);
}

void select_rows(row_list *rows, const struct observation *seen,
                 const struct filter *filter) {
  rows->count = 0;
  for (size_t i = 0; i < seen->snapshot->device_count; i++)
    if (seen->snapshot->devices[i]->reading == READING_FRESH)
      add_rows(rows, filter, seen->snapshot->devices[i],
               &seen->verdicts->devices.items[i]);
  array_sort(rows, compare_rows);
}
