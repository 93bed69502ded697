/* What the records leave out, found from netlink, sysfs and /proc a moment
 * later. What has gone by then stays unknown. */
#ifndef RDMA_CM_EVENTS_LOOKUP_H
#define RDMA_CM_EVENTS_LOOKUP_H

#include "../event.h"

#include "rdma_cm/facts.h"

struct traced_device {
  struct device_info info; /* only its name, unless it is listed */
  bool is_listed;          /* in our network namespace */
  nanoseconds checked;
};

/* Zeroed, it is unknown. */
struct traced_owner {
  const char *module;
  uint32_t thread;
  nanoseconds seen; /* when that thread was found alive */
  bool is_kernel;   /* even if its module is unknown */
};

struct owned_event {
  struct event event;
  char cgroups[EVENT_CGROUPS_SIZE];
};

struct lookup;

struct lookup *lookup_new(void);
void lookup_free(struct lookup *lookup);

/* Closes the netlink socket, which would keep ib_core loaded. */
void lookup_rest(struct lookup *lookup);

/* It lasts as long as `lookup`. NULL if there is no room for it. */
const struct traced_device *lookup_device(struct lookup *lookup,
                                          const char name[EVENT_NAME_SIZE]);

/* Asks the kernel for the owner and port of the ID with this number and local
 * port. False if it is gone, or is a wildcard listener. */
bool lookup_id(struct lookup *lookup, const struct traced_device *device,
               uint32_t number, uint16_t local_port, struct traced_owner *owner,
               uint32_t *port);

/* The owner that this thread of the first pid namespace stood for at `time`. */
struct traced_owner lookup_thread(struct lookup *lookup, uint32_t number,
                                  nanoseconds time);

/* The module whose sessions lead to this server, or NULL. */
const char *lookup_session(struct lookup *lookup,
                           const struct endpoint *server);

void lookup_describe(const struct lookup *lookup,
                     const struct traced_owner *owner, struct owned_event *out);

#endif
