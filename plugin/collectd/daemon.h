/* collectd's headers. Its config.h replaces macros of ours, so they are kept
 * out of all but this folder. */
#ifndef RDMA_CM_COLLECTD_DAEMON_H
#define RDMA_CM_COLLECTD_DAEMON_H

#include <collectd/core/daemon/collectd.h>
#include <collectd/core/daemon/plugin.h>

#define PLUGIN_NAME "rdma_cm"

#endif
