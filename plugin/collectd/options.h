/* The <Plugin rdma_cm> block. */
#ifndef RDMA_CM_COLLECTD_OPTIONS_H
#define RDMA_CM_COLLECTD_OPTIONS_H

#include "daemon.h"

#include "rdma_cm/settings.h"

/* Gives 0, or -1 with an error that names the option. */
int option_apply(struct settings *settings, const oconfig_item_t *item,
                 struct error *error);

#endif
