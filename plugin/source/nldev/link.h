/* Requests and their replies: sequence numbers, errors and retries. */
#ifndef RDMA_CM_NLDEV_LINK_H
#define RDMA_CM_NLDEV_LINK_H

#include <linux/netlink.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_REQUEST_ATTRIBUTES = 3 };

struct request {
  uint16_t command;
  size_t attribute_count;
  struct {
    uint16_t type;
    uint32_t value;
  } attributes[MAX_REQUEST_ATTRIBUTES];
};

/* The kernel answers with a message, or with `error`, a negative errno. Gives
 * 0, or a negative errno for link_ask to give. After lost replies, it is
 * called again for requests that were already answered. */
typedef int answer_handler(size_t request_index, const struct nlmsghdr *message,
                           int error, void *context);

/* `had_room` is true if it is certain that another row would have fitted.
 * Gives 0 to go on, above 0 to stop, or a negative errno. */
typedef int dump_handler(const struct nlmsghdr *message, bool had_room,
                         void *context);

struct link;

struct link *link_new(void);
void link_free(struct link *link);
void link_close(struct link *link);
void link_cancel(struct link *link);

/* Of the socket that was last opened. */
uint64_t link_generation(const struct link *link);

/* Sends up to MAX_DATAGRAMS requests at once. Gives 0 or -errno. */
int link_ask(struct link *link, const struct request *requests, size_t count,
             answer_handler *handle, void *context);

/* See nldev_dump_ids for `stagger`. Gives 0 or -errno. */
int link_dump(struct link *link, const struct request *request,
              unsigned stagger, dump_handler *handle, void *context);

#endif
