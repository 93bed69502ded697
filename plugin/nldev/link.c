#include "link.h"

#include "socket.h"

#include <errno.h>
#include <rdma/rdma_netlink.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  /* An answer, or a dump's reply when memory is short, is a page at most, and
   * never more than this. */
  SMALL_REPLY = 8192,
  /* Otherwise a dump's reply is as large as the largest buffer that the socket
   * has received into, up to just under 32 KiB. */
  LARGE_REPLY = 31 * 1024,
  SKB_OVERHEAD =
      1024,          /* at most: what a page loses to struct skb_shared_info */
  LARGEST_ROW = 768, /* a CM ID takes about 310 bytes, 600 with cxgb4's */
  MAX_INTERRUPTIONS = 16,
  MAX_STRAYS = 1024,
  MAX_DUMP_REPLIES = 1 << 20,
};

struct wire_request {
  struct nlmsghdr header;
  struct {
    struct nlattr header;
    uint32_t value;
  } attributes[MAX_REQUEST_ATTRIBUTES];
};

struct link {
  struct nldev_socket *socket;
  size_t largest_buffer; /* that this socket has received into */
  uint32_t sequence;     /* of the next request */
  atomic_bool cancelled;
  alignas(struct nlmsghdr) char requests[MAX_DATAGRAMS *
                                         sizeof(struct wire_request)];
  alignas(struct nlmsghdr) char replies[MAX_DATAGRAMS * SMALL_REPLY];
};

/* Requests that have been sent, and the replies received but not yet taken. */
struct exchange {
  uint32_t first_sequence;
  size_t request_count;
  struct datagram datagrams[MAX_DATAGRAMS];
  size_t received;
  size_t taken;
  size_t offset; /* in the datagram being taken */
  unsigned strays;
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

static int begin(struct link *link, struct exchange *exchange,
                 const struct request *requests, size_t count, uint16_t flags) {
  exchange->first_sequence = link->sequence;
  exchange->request_count = count;
  exchange->received = exchange->taken = exchange->offset = 0;
  exchange->strays = 0;

  if (atomic_load(&link->cancelled))
    return -ECANCELED;
  int status = link->socket ? 0 : nldev_socket_open(&link->socket);
  if (status)
    return status;

  size_t length = 0;
  for (size_t i = 0; i < count; i++)
    length += put_request(link->requests + length, &requests[i], flags,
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

static int next_message(struct link *link, struct exchange *exchange,
                        size_t expected, size_t capacity,
                        const struct nlmsghdr **message) {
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

/* NLMSG_ERROR and NLMSG_DONE both begin with 0 or a negative errno. */
static int read_status(const struct nlmsghdr *message, int *status) {
  enum { MAX_ERRNO = 4095 };
  if (message->nlmsg_len < NLMSG_LENGTH(sizeof *status))
    return -EBADMSG;
  memcpy(status, (const char *)message + NLMSG_HDRLEN, sizeof *status);
  return *status > 0 || *status < -MAX_ERRNO ? -EBADMSG : 0;
}

/* The command is not compared: PORT_GET, for one, is answered as GET. */
static bool is_nldev(const struct nlmsghdr *message) {
  return RDMA_NL_GET_CLIENT(message->nlmsg_type) == RDMA_NL_NLDEV;
}

static int answer(const struct nlmsghdr *message, size_t index,
                  answer_handler *handle, void *context) {
  int error;
  if (is_nldev(message))
    return handle(index, message, 0, context);
  if (message->nlmsg_type != NLMSG_ERROR || read_status(message, &error) ||
      error == 0)
    return -EBADMSG;
  return handle(index, NULL, error, context);
}

static int ask_batch(struct link *link, const struct request *requests,
                     size_t first, size_t count, size_t capacity,
                     answer_handler *handle, void *context) {
  struct exchange exchange;

  int status = begin(link, &exchange, requests + first, count, 0);
  for (size_t i = 0; i < count && status == 0; i++) {
    const struct nlmsghdr *message;
    status = next_message(link, &exchange, count - i, capacity, &message);
    if (status)
      break;
    /* Answers come in order, so one that is skipped was dropped. */
    status = message->nlmsg_seq - exchange.first_sequence == i
                 ? answer(message, first + i, handle, context)
                 : -ENOBUFS;
  }
  /* A new socket has none of the replies that are left. */
  if (status)
    link_close(link);
  return status;
}

int link_ask(struct link *link, const struct request *requests, size_t count,
             answer_handler *handle, void *context) {
  size_t batch = count;

  for (size_t done = 0; done < count;) {
    if (batch > count - done)
      batch = count - done;
    /* A lone answer readies the socket for large replies to a dump. */
    size_t capacity = batch == 1 ? LARGE_REPLY : SMALL_REPLY;
    int status =
        ask_batch(link, requests, done, batch, capacity, handle, context);
    if (status == 0)
      done += batch;
    else if (status == -ENOBUFS && batch > 1) /* the queue overflowed */
      batch /= 2;
    else
      return status;
  }
  return 0;
}

/* The kernel does not say which size of reply it was filling. */
static bool had_room(size_t length, size_t largest_buffer) {
  size_t page = (size_t)getpagesize();
  size_t small = page < SMALL_REPLY ? page : SMALL_REPLY;
  size_t room = length <= small ? small - SKB_OVERHEAD : largest_buffer;
  return length + LARGEST_ROW <= room;
}

static int ignore_answer(size_t index, const struct nlmsghdr *message,
                         int error, void *context) {
  (void)index;
  (void)message;
  (void)context;
  return error;
}

/* A new socket's first reply to a dump is as large as the buffer that it last
 * received into, and a shorter first page shifts every later break. Stagger 1
 * shifts them by half a page; the golden ratio spreads the rest. */
static int shorten_first_reply(struct link *link, const struct request *dump,
                               unsigned stagger) {
  const size_t least = 5000;
  const size_t span = LARGE_REPLY - least;
  const size_t half_a_page = LARGE_REPLY / 2 - least;
  size_t size =
      least + (half_a_page + (stagger - 1) * span * 618 / 1000) % span;
  struct request about_device = *dump;

  about_device.command = RDMA_NLDEV_CMD_GET;
  link_close(link);
  return ask_batch(link, &about_device, 0, 1, size, ignore_answer, NULL);
}

/* Gives 0 at NLMSG_DONE, above 0 if the dump is left running, or -errno. */
static int run_dump(struct link *link, struct exchange *exchange,
                    dump_handler *handle, void *context) {
  bool stopped = false;

  for (int replies = 0; replies < MAX_DUMP_REPLIES; replies++) {
    size_t largest_buffer = link->largest_buffer;
    const struct nlmsghdr *message;
    int error;

    int status = next_message(link, exchange, 1, LARGE_REPLY, &message);
    if (status)
      return status;
    if (message->nlmsg_type == NLMSG_DONE)
      return read_status(message, &error) ? -EBADMSG : error;
    if (message->nlmsg_type == NLMSG_ERROR)
      return read_status(message, &error) || error == 0 ? -EBADMSG : error;
    if (!is_nldev(message))
      return -EBADMSG;
    /* After a stop, one more look for NLMSG_DONE often saves the socket. */
    if (stopped)
      return 1;

    status =
        handle(message, had_room(message->nlmsg_len, largest_buffer), context);
    if (status < 0)
      return status;
    stopped = status > 0;
  }
  return -E2BIG;
}

int link_dump(struct link *link, const struct request *request,
              unsigned stagger, dump_handler *handle, void *context) {
  struct exchange exchange;

  int status = stagger ? shorten_first_reply(link, request, stagger) : 0;
  if (status == 0)
    status = begin(link, &exchange, request, 1, NLM_F_DUMP);
  if (status == 0)
    status = run_dump(link, &exchange, handle, context);
  /* Only closing its socket ends a dump early. */
  if (status)
    link_close(link);
  return status < 0 ? status : 0;
}
