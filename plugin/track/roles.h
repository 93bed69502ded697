/* Which end of a connection an ID is. The kernel does not say. */
#ifndef RDMA_CM_TRACK_ROLES_H
#define RDMA_CM_TRACK_ROLES_H

#include "watched.h"

typedef ARRAY(const struct cm_id *) listener_list;

/* Decides the roles that are still open among one device's IDs. `listeners` is
 * working space, with room for all of them. */
void roles_assign(struct watched *watched, listener_list *listeners);

#endif
