/* Dumps and gets, from which whole tables are read. */
#ifndef RDMA_CM_NLDEV_REQUESTS_H
#define RDMA_CM_NLDEV_REQUESTS_H

#include "rdma_cm/nldev.h"

enum { NLDEV_BATCH = 64 }; /* the most queries in one call */

/* One reply of a dump: every ID from its first row's number to its last's. */
struct page {
  const struct cm_id *rows;
  size_t count;    /* at least 1 */
  bool ends_table; /* true if certain that no ID followed the last row */
};

/* Gives 0 to go on, PAGE_STOP, or a negative errno for the dump to give. */
typedef int page_handler(const struct page *page, void *context);
enum { PAGE_STOP = 1 };

struct query {
  uint32_t number;
  uint32_t port; /* tried first. With PORT_ANY, no search of ports is made. */
  enum answer {
    ANSWER_ABSENT,
    ANSWER_FOUND,
    ANSWER_UNSUPPORTED, /* a QP of a kind that its driver cannot query */
    ANSWER_PORTLESS     /* it exists, but only a dump can fetch it */
  } answer;
};

/* Each total is counted at one instant. */
int nldev_get_totals(struct nldev *nldev, const struct device_info *device,
                     struct resource_totals *totals);

/* A dump loses rows between pages when earlier IDs go away. Each value of
 * `stagger` puts the page breaks somewhere else. */
int nldev_dump_ids(struct nldev *nldev, const struct device_info *device,
                   unsigned stagger, page_handler *handle, void *context);

/* The kernel refuses gets on port 0, the only port of a switch. */
bool nldev_can_get(const struct device_info *device);

/* Answers each query, and fills rows[i] where queries[i] was found. */
int nldev_get_ids(struct nldev *nldev, const struct device_info *device,
                  struct query *queries, size_t count, struct cm_id *rows);

/* These two cost a firmware command per QP on real hardware. */
int nldev_get_qps(struct nldev *nldev, const struct device_info *device,
                  struct query *queries, size_t count, struct queue_pair *rows);
int nldev_dump_qps(struct nldev *nldev, const struct device_info *device,
                   queue_pair_list *rows);

#endif
