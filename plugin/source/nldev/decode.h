/* Replies into plain structs. Each function gives 0, or -EBADMSG for a reply
 * that is malformed or about another device, or -ENOMEM. */
#ifndef RDMA_CM_NLDEV_DECODE_H
#define RDMA_CM_NLDEV_DECODE_H

#include "requests.h"

#include <linux/netlink.h>

/* One copy of each module's name, so that a row holds only a pointer. */
typedef ARRAY(char *) module_names;
typedef ARRAY(struct cm_id) cm_id_list;

void module_names_clear(module_names *modules);

struct decoder {
  const struct device_info *device;
  module_names *modules;
};

int decode_device(const struct nlmsghdr *message, struct device_info *device);
int decode_port(const struct nlmsghdr *message,
                const struct device_info *device, struct port_info *port);
int decode_totals(const struct nlmsghdr *message,
                  const struct device_info *device,
                  struct resource_totals *totals);

int decode_is_exclusive(const struct nlmsghdr *message, bool *exclusive);

/* Appends PDs, or adds QPs or memory regions to the sorted PDs. */
int decode_domains(const struct nlmsghdr *message,
                   const struct decoder *decoder, domain_list *domains);

/* The flat reply to a get. */
int decode_id(const struct nlmsghdr *message, const struct decoder *decoder,
              struct cm_id *id);
int decode_qp(const struct nlmsghdr *message, const struct decoder *decoder,
              struct queue_pair *qp);

/* The nested reply to a dump. These append. */
int decode_id_table(const struct nlmsghdr *message,
                    const struct decoder *decoder, cm_id_list *ids);
int decode_qp_table(const struct nlmsghdr *message,
                    const struct decoder *decoder, queue_pair_list *qps);

#endif
