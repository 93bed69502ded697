/* Sends requests, and picks the kernel's replies to them out of what comes. */
#include "exchange.h"

#include <errno.h>
#include <rdma/rdma_netlink.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INTERRUPTIONS = 16, MAX_STRAYS = 1024 };

struct wire_request {
  struct nlmsghdr header;
  struct {
    struct nlattr header;
    uint32_t value;
  } attributes[MAX_REQUEST_ATTRIBUTES];
};

struct link {
  struct nldev_socket *socket;
  uint64_t generation;
  size_t largest_buffer;
  uint32_t sequence; /* of the next request */
  atomic_bool cancelled;
  struct wire_request requests[MAX_DATAGRAMS]; /* packed, if shorter */
  alignas(struct nlmsghdr) char replies[MAX_DATAGRAMS * SMALL_REPLY];
};

struct link *link_new(void) {
  struct link *link = calloc(1, sizeof *link);
  if (link)
    atomic_init(&link->cancelled, false);
  return link;
}

void link_close(struct link *link) {
  if (link->socket)
    nldev_socket_close(link->socket);
  link->socket = NULL;
  link->largest_buffer = 0;
}

void link_free(struct link *link) {
  if (link)
    link_close(link);
  free(link);
}

size_t link_largest_buffer(const struct link *link) {
  return link->largest_buffer;
}

uint64_t link_generation(const struct link *link) { return link->generation; }

void link_cancel(struct link *link) { atomic_store(&link->cancelled, true); }

/* Written out, not built by libmnl's calls, since there is one for each ID. */
static size_t put_request(void *buffer, const struct request *request,
                          uint16_t flags, uint32_t sequence) {
  struct wire_request *wire = buffer;
  size_t length =
      sizeof wire->header + request->attribute_count * sizeof *wire->attributes;

  wire->header = (struct nlmsghdr){
      .nlmsg_len = (uint32_t)length,
      .nlmsg_type = (uint16_t)RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, request->command),
      .nlmsg_flags = NLM_F_REQUEST | flags,
      .nlmsg_seq = sequence};
  for (size_t i = 0; i < request->attribute_count; i++) {
    wire->attributes[i].header =
        (struct nlattr){sizeof *wire->attributes, request->attributes[i].type};
    wire->attributes[i].value = request->attributes[i].value;
  }
  return length;
}

int exchange_begin(struct link *link, struct exchange *exchange,
                   const struct request *requests, size_t count,
                   uint16_t flags) {
  exchange->first_sequence = link->sequence;
  exchange->request_count = count;
  exchange->received = exchange->taken = exchange->offset = 0;
  exchange->strays = 0;

  if (atomic_load(&link->cancelled))
    return -ECANCELED;
  int status = link->socket ? 0 : nldev_socket_open(&link->socket);
  if (status)
    return status;
  link->generation = nldev_socket_generation(link->socket);

  size_t length = 0;
  for (size_t i = 0; i < count; i++)
    length += put_request((char *)link->requests + length, &requests[i], flags,
                          link->sequence++);
  status = -EINTR;
  for (int i = 0; i < MAX_INTERRUPTIONS && status == -EINTR; i++)
    status = nldev_socket_send(link->socket, link->requests, length);
  return status;
}

static int receive(struct link *link, struct exchange *exchange, size_t count,
                   size_t capacity) {
  if (atomic_load(&link->cancelled))
    return -ECANCELED;
  for (size_t i = 0; i < count; i++)
    exchange->datagrams[i] = (struct datagram){
        .data = link->replies + i * capacity, .capacity = capacity};

  int received = -EINTR;
  for (int i = 0; i < MAX_INTERRUPTIONS && received == -EINTR; i++)
    received = nldev_socket_receive(link->socket, exchange->datagrams, count);
  if (received < 0)
    return received;

  if (capacity > link->largest_buffer)
    link->largest_buffer = capacity;
  exchange->received = (size_t)received;
  exchange->taken = exchange->offset = 0;
  return 0;
}

/* Takes a message from the datagram in hand. Leaves `message` NULL for one
 * that is not the kernel's reply to this exchange. */
static int take(struct exchange *exchange, const struct nlmsghdr **message) {
  const struct datagram *datagram = &exchange->datagrams[exchange->taken];

  *message = NULL;
  if (datagram->sender != 0) {
    exchange->taken++;
    return 0;
  }
  if (datagram->length > datagram->capacity)
    return -EMSGSIZE;

  const struct nlmsghdr *header =
      (const void *)((const char *)datagram->data + exchange->offset);
  size_t left = datagram->length - exchange->offset;
  if (left < sizeof *header || header->nlmsg_len < sizeof *header ||
      header->nlmsg_len > left)
    return -EBADMSG;

  exchange->offset += NLMSG_ALIGN(header->nlmsg_len);
  if (exchange->offset >= datagram->length) {
    exchange->taken++;
    exchange->offset = 0;
  }
  if (header->nlmsg_seq - exchange->first_sequence < exchange->request_count)
    *message = header;
  return 0;
}

int exchange_next(struct link *link, struct exchange *exchange, size_t expected,
                  size_t capacity, const struct nlmsghdr **message) {
  for (; exchange->strays < MAX_STRAYS; exchange->strays++) {
    int status = exchange->taken < exchange->received
                     ? 0
                     : receive(link, exchange, expected, capacity);
    if (status == 0)
      status = take(exchange, message);
    if (status || *message)
      return status;
  }
  return -EBADMSG;
}

int read_status(const struct nlmsghdr *message, int *status) {
  enum { MAX_ERRNO = 4095 };
  if (message->nlmsg_len < NLMSG_LENGTH(sizeof *status))
    return -EBADMSG;
  memcpy(status, (const char *)message + NLMSG_HDRLEN, sizeof *status);
  return *status > 0 || *status < -MAX_ERRNO ? -EBADMSG : 0;
}

bool is_nldev(const struct nlmsghdr *message) {
  return RDMA_NL_GET_CLIENT(message->nlmsg_type) == RDMA_NL_NLDEV;
}
