#include "requests.h"

struct batch {
  struct query queries[NLDEV_BATCH];
  struct qp_status *destinations[NLDEV_BATCH];
  size_t count;
};

static int flush(struct batch *batch, struct nldev *nldev,
                 const struct device_info *device) {
  struct queue_pair rows[NLDEV_BATCH];

  int status = nldev_get_qps(nldev, device, batch->queries, batch->count, rows);
  for (size_t i = 0; i < batch->count && status == 0; i++) {
    if (batch->queries[i].answer == ANSWER_FOUND)
      *batch->destinations[i] = (struct qp_status){rows[i].state, rows[i].type};
    if (batch->queries[i].answer == ANSWER_UNSUPPORTED)
      batch->destinations[i]->state = QP_UNKNOWN;
    /* A QP is given its port as it leaves `reset`. */
    if (batch->queries[i].answer == ANSWER_PORTLESS)
      batch->destinations[i]->state = QP_RESET;
  }
  batch->count = 0;
  return status;
}

static int compare_qps(const void *a_pointer, const void *b_pointer) {
  const struct queue_pair *a = a_pointer;
  const struct queue_pair *b = b_pointer;
  /* Each port has its own QPs 0 and 1. */
  return a->number != b->number ? COMPARE(a->number, b->number)
                                : COMPARE(a->port, b->port);
}

/* One QP that cannot be queried ends the dump, so an error keeps what came. */
static int read_bare(queue_pair_list *qps, struct nldev *nldev,
                     const struct device_info *device,
                     const struct id_reader *ids, size_t id_count) {
  int status = nldev_dump_qps(nldev, device, qps);
  array_sort(qps, compare_qps);

  /* No QP is in the state `none`, so that marks those to drop. */
  for (size_t i = 0; i < id_count; i++) {
    struct queue_pair key = {.number = id_reader_row(ids, i)->qp_number};
    size_t index = array_lower_bound(qps, &key, compare_qps);
    if (key.number && index < qps->count &&
        qps->items[index].number == key.number)
      qps->items[index].state = QP_NONE;
  }

  size_t kept = 0;
  struct queue_pair previous = {0};
  for (size_t i = 0; i < qps->count; i++) {
    struct queue_pair qp = qps->items[i];
    if (qp.state != QP_NONE && (i == 0 || compare_qps(&previous, &qp) != 0))
      qps->items[kept++] = qp;
    previous = qp;
  }
  qps->count = kept;
  return status;
}

int nldev_read_qps(struct nldev *nldev, const struct device_info *device,
                   const struct id_reader *ids, size_t id_count,
                   enum qp_depth depth, struct qp_reading *reading) {
  struct batch batch = {.count = 0};

  reading->of_id.count = reading->bare.count = 0;
  if (depth == QPS_NONE)
    return 0;

  int status = array_reserve(&reading->of_id, id_count);
  for (size_t i = 0; i < id_count && status == 0; i++) {
    const struct cm_id *id = id_reader_row(ids, i);
    struct qp_status *qp = &reading->of_id.items[reading->of_id.count++];

    *qp = (struct qp_status){QP_NONE, QP_TYPE_UNKNOWN};
    if (!id->qp_number || (depth != QPS_ALL && id->state != CM_CONNECT))
      continue;
    /* Gets of QPs came to the kernel together with the IDs' numbers. */
    if (!id->has_number || !nldev_can_get(device)) {
      qp->state = QP_UNKNOWN;
      continue;
    }
    batch.queries[batch.count] =
        (struct query){.number = id->qp_number, .port = id->port};
    batch.destinations[batch.count++] = qp;
    if (batch.count == NLDEV_BATCH)
      status = flush(&batch, nldev, device);
  }
  if (status == 0)
    status = flush(&batch, nldev, device);
  if (status == 0 && depth == QPS_ALL)
    reading->bare_error =
        read_bare(&reading->bare, nldev, device, ids, id_count);
  return status;
}
