/* This host's own IP addresses. */
#ifndef RDMA_CMSTAT_ADDRESSES_H
#define RDMA_CMSTAT_ADDRESSES_H

#include "rdma_cm/facts.h"

#include <sys/socket.h>

typedef ARRAY(struct own_address {
  struct endpoint end;
  struct address mask;
  char netdev[NETDEV_NAME_SIZE];
}) own_address_list;

/* All but those of the loopback interface. Dies if they cannot be read. */
own_address_list own_addresses(void);

bool is_in_subnet(const struct own_address *own, const struct address *address);

/* With no port. FAMILY_NONE unless it is IPv4 or IPv6. */
struct endpoint endpoint_of(const struct sockaddr *address);
struct sockaddr_storage socket_address(const struct endpoint *end,
                                       const char *zone);

#endif
