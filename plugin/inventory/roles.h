/* Which end of a connection an ID is. The kernel does not say. */
#ifndef RDMA_CM_INVENTORY_ROLES_H
#define RDMA_CM_INVENTORY_ROLES_H

#include "rdma_cm/inventory.h"

typedef ARRAY(const struct cm_id *) listener_list;

/* Decides the roles that are still open among one device's IDs. `listeners` is
 * working space, with room for all of them. */
void assign_roles(tracked_list *ids, listener_list *listeners);

#endif
