#ifndef RDMA_CM_NLDEV_PRIVATE_H
#define RDMA_CM_NLDEV_PRIVATE_H

#include "decode.h"
#include "link.h"

#include <rdma/rdma_netlink.h>

struct nldev {
  struct link *link;
  module_names modules;
  cm_id_list page;
  device_list second_listing;
};

static inline struct request request_about(uint16_t command, uint32_t device) {
  return (struct request){command, 1, {{RDMA_NLDEV_ATTR_DEV_INDEX, device}}};
}

#endif
