/* What the programs that hold IDs share. Every function exits on failure. */
#ifndef LAB_CM_H
#define LAB_CM_H

#include <err.h>
#include <rdma/rdma_cma.h>

/* For calls that give non-zero and set errno when they fail. */
#define TRY(call)                                                              \
  do {                                                                         \
    if (call)                                                                  \
      err(1, "%s", #call);                                                     \
  } while (0)

/* A decimal number from `least` to INT_MAX. */
int parse_number(const char *text, int least);

/* tcp, udp, ib or ipoib. */
enum rdma_port_space parse_port_space(const char *name);

/* `text` is IPv4, IPv6, or ib:GID for AF_IB. */
struct sockaddr_storage parse_address(const char *text, int port,
                                      enum rdma_port_space space);

/* Waits for the channel's next event and gives its ID. If the event is another
 * than `wanted`, it says which and gives NULL. */
struct rdma_cm_id *await_event(struct rdma_event_channel *channel,
                               enum rdma_cm_event_type wanted);

void resolve_address(struct rdma_cm_id *id, struct sockaddr_storage *remote);
void resolve_route(struct rdma_cm_id *id);

/* The smallest that the ID can connect with. */
void add_qp(struct rdma_cm_id *id);

/* Forks. The child returns a descriptor for report_ready(); the parent waits
 * for that call, prints the child's pid and exits. */
int detach(void);
void report_ready(int descriptor);

_Noreturn void hold(void);

#endif
