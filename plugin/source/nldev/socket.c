#include "socket.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* The kernel queues a reply before the call that asked for it returns, so one
 * that is late will not come. */
enum { REPLY_TIMEOUT_MS = 1000 };

struct nldev_socket {
  struct mnl_socket *mnl;
};

int nldev_socket_open(struct nldev_socket **opened) {
  /* Opening the socket would load ib_core. */
  if (access("/sys/class/infiniband", F_OK))
    return errno == ENOENT ? -EPROTONOSUPPORT : -errno;

  struct nldev_socket *socket = malloc(sizeof *socket);
  if (!socket)
    return -ENOMEM;
  socket->mnl = mnl_socket_open2(NETLINK_RDMA, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (!socket->mnl) {
    int status = -errno;
    free(socket);
    return status;
  }
  *opened = socket;
  return 0;
}

void nldev_socket_close(struct nldev_socket *socket) {
  mnl_socket_close(socket->mnl);
  free(socket);
}

int nldev_socket_send(struct nldev_socket *socket, const void *data,
                      size_t length) {
  return mnl_socket_sendto(socket->mnl, data, length) < 0 ? -errno : 0;
}

/* libmnl takes one datagram per system call, and a get is one datagram. */
static int receive_queued(int fd, struct datagram *datagrams, size_t count) {
  struct mmsghdr headers[MAX_DATAGRAMS];
  struct iovec buffers[MAX_DATAGRAMS];
  struct sockaddr_nl senders[MAX_DATAGRAMS];

  for (size_t i = 0; i < count; i++) {
    buffers[i] = (struct iovec){datagrams[i].data, datagrams[i].capacity};
    headers[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                         .msg_namelen = sizeof senders[i],
                                         .msg_iov = &buffers[i],
                                         .msg_iovlen = 1};
  }
  int received = recvmmsg(fd, headers, (unsigned)count, MSG_TRUNC, NULL);
  if (received < 0)
    return -errno;
  for (size_t i = 0; i < count && i < (size_t)received; i++) {
    datagrams[i].length = headers[i].msg_len;
    datagrams[i].sender = senders[i].nl_pid;
  }
  return received;
}

int nldev_socket_receive(struct nldev_socket *socket,
                         struct datagram *datagrams, size_t count) {
  struct pollfd readable = {mnl_socket_get_fd(socket->mnl), POLLIN, 0};

  int received = receive_queued(readable.fd, datagrams, count);
  if (received != -EAGAIN)
    return received;
  if (poll(&readable, 1, REPLY_TIMEOUT_MS) < 0)
    return -errno;
  received = receive_queued(readable.fd, datagrams, count);
  return received == -EAGAIN ? -ETIMEDOUT : received;
}
