/* collectd's headers. Its config.h replaces macros of ours, so they are kept
 * out of all but this folder. configure says where they are: Debian's package
 * and collectd's source lay them out differently. */
#ifndef RDMA_CM_COLLECTD_DAEMON_H
#define RDMA_CM_COLLECTD_DAEMON_H

#include <collectd.h>
#include <plugin.h>
#include <utils_complain.h>

#define PLUGIN_NAME "rdma_cm"

#endif
