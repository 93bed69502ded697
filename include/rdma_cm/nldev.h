/* Step 1: ask the kernel over nldev netlink, and decode its replies.
 *
 * Functions that give an int give 0 or a negative errno. */
#ifndef RDMA_CM_NLDEV_H
#define RDMA_CM_NLDEV_H

#include "rdma_cm/array.h"
#include "rdma_cm/endpoint.h"
#include "rdma_cm/vocabulary.h"

#include <stdbool.h>
#include <stdint.h>

/* The port of an ID that has none: a wildcard listener. */
#define PORT_ANY UINT32_MAX

enum {
  DEVICE_NAME_SIZE = 64,
  NETDEV_NAME_SIZE = 16,
  RESOURCE_NAME_SIZE = 32,
  MAX_RESOURCE_KINDS = 32,
  NLDEV_BATCH = 64 /* the most queries in one call */
};

struct device_info {
  uint32_t index; /* survives a rename, and is not used again */
  uint32_t first_port;
  uint32_t last_port;
  enum transport transport; /* of the first port */
  char name[DEVICE_NAME_SIZE];
};

typedef ARRAY(struct device_info) device_list;

struct port_info {
  enum transport transport;
  char netdev[NETDEV_NAME_SIZE]; /* may be empty */
};

struct resource_totals {
  size_t count;
  struct resource_total {
    char kind[RESOURCE_NAME_SIZE];
    uint64_t objects;
  } kinds[MAX_RESOURCE_KINDS];
};

/* Has a module, or a thread, or neither. */
struct cm_id {
  const char *module; /* one pointer per name; lives as long as the nldev */
  uint32_t thread;    /* 0 once it has exited, or in another pid namespace */
  uint32_t number;
  uint32_t port;
  uint32_t qp_number; /* 0 without a QP */
  struct endpoint local;
  struct endpoint remote;
  uint8_t state;      /* enum cm_state */
  uint8_t port_space; /* enum port_space */
  uint8_t qp_type;
  bool has_number;  /* since Linux 5.1 */
  bool is_recalled; /* it exists, but this row is from an earlier read */
};

struct queue_pair {
  const char *module;
  uint32_t thread;
  uint32_t number;
  uint32_t port;
  uint8_t state; /* enum qp_state */
  uint8_t type;
};

typedef ARRAY(struct queue_pair) queue_pair_list;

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

struct nldev;

struct nldev *nldev_new(void);
void nldev_free(struct nldev *nldev);

/* Closes the socket, which would keep ib_core from being unloaded. The next
 * request opens another. */
void nldev_rest(struct nldev *nldev);

/* From any thread: makes this and all later requests give -ECANCELED. */
void nldev_cancel(struct nldev *nldev);

/* Every device that exists throughout the call, by index. A host without RDMA
 * has none; ib_core is not loaded to find out. */
int nldev_list_devices(struct nldev *nldev, device_list *devices);

/* True only if the kernel says so. */
bool nldev_device_is_gone(struct nldev *nldev, uint32_t index);

/* A firmware command on real hardware. */
int nldev_get_port(struct nldev *nldev, const struct device_info *device,
                   uint32_t port, struct port_info *info);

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

/* Whether two rows with one number can be the same ID, seen in this order. */
bool cm_id_continues(const struct cm_id *earlier, const struct cm_id *later);

#endif
