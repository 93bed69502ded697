/* Asks peers' RDMA stacks for an answer, with librdmacm. */
#ifndef RDMA_CMSTAT_ASKING_H
#define RDMA_CMSTAT_ASKING_H

#include "addresses.h"
#include "row.h"

typedef ARRAY(struct ping) ping_list;

/* Dies with the reason if this host cannot ask. */
struct rdma_event_channel *asking_open(void);
void asking_close(struct rdma_event_channel *channel);

/* Sets the device and the port of a ping's local address. False if it has none.
 */
bool asking_locate(struct rdma_event_channel *channel, struct ping *ping);

/* Asks all at once, and returns within four seconds. */
void ask_all(struct rdma_event_channel *channel, ping_list *pings);

#endif
