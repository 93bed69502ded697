/* What the model says to a request. */
#ifndef MODEL_REPLIES_H
#define MODEL_REPLIES_H

#include <linux/netlink.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MODEL_REPLY_SIZE = 32768 + 1024 };

struct model_request {
  struct nlmsghdr header;
  bool has_number;
  uint32_t device, port, number;
  size_t position; /* of a dump */
};

struct model_request model_parse(const struct nlmsghdr *message);

/* These write one message to `out`. */
void model_status(void *out, const struct model_request *request, uint16_t type,
                  int error);
void model_answer(void *out, const struct model_request *request);

/* Gives false once it has written NLMSG_DONE. */
bool model_continue_dump(void *out, size_t room, struct model_request *request);

#endif
