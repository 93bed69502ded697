/* Fuzzes the decoder, and every step after it, with replies from the socket.
 *
 * The input is a byte of options, then datagrams, each after its length in two
 * bytes. Sequence numbers are put right, since no mutation would find them. */
#include "../../plugin/source/nldev/socket.h"

#include "rdma_cm/monitor.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sanitizer/asan_interface.h>
#include <string.h>

enum { WITH_QPS = 1, WITH_PEERS = 2, AS_COMMAND = 4, WITH_ALL = 0xf8 };

static struct nldev_socket {
  const uint8_t *next;
  size_t left;
  uint32_t sequence;
  bool is_dump;
  struct datagram last; /* whose unused room is poisoned */
} input;

/* Lets ASan see a read past a reply's end, though the buffer goes on. */
static void poison_past(struct datagram datagram) {
  ASAN_UNPOISON_MEMORY_REGION(input.last.data, input.last.capacity);
  input.last = datagram;
  if (datagram.length < datagram.capacity)
    ASAN_POISON_MEMORY_REGION((char *)datagram.data + datagram.length,
                              datagram.capacity - datagram.length);
}

int nldev_socket_open(struct nldev_socket **opened) {
  *opened = &input;
  return 0;
}

uint64_t nldev_socket_generation(const struct nldev_socket *socket) {
  (void)socket;
  return 0;
}

void nldev_socket_close(struct nldev_socket *socket) {
  (void)socket;
  poison_past((struct datagram){0});
}

int nldev_socket_send(struct nldev_socket *socket, const void *data,
                      size_t length) {
  const struct nlmsghdr *first = data;
  (void)length;
  socket->sequence = first->nlmsg_seq;
  socket->is_dump = (first->nlmsg_flags & NLM_F_DUMP) != 0;
  return 0;
}

int nldev_socket_receive(struct nldev_socket *socket,
                         struct datagram *datagrams, size_t count) {
  uint16_t length;

  (void)count;
  if (socket->left < sizeof length)
    return -ETIMEDOUT;
  memcpy(&length, socket->next, sizeof length);
  socket->next += sizeof length;
  socket->left -= sizeof length;
  datagrams->length = length < socket->left ? length : socket->left;
  datagrams->sender = 0;

  poison_past(*datagrams);
  if (datagrams->length <= datagrams->capacity)
    memcpy(datagrams->data, socket->next, datagrams->length);
  if (datagrams->length >= sizeof(struct nlmsghdr))
    ((struct nlmsghdr *)datagrams->data)->nlmsg_seq = socket->sequence;
  socket->sequence += !socket->is_dump;
  socket->next += datagrams->length;
  socket->left -= datagrams->length;
  return 1;
}

static void check_name(const char *name) {
  const char *safe =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
  if (!*name || strlen(name) >= NAME_SIZE || name[strspn(name, safe)])
    abort();
}

static void check_value(const struct value *value, void *unused) {
  (void)unused;
  check_name(value->subject);
  check_name(value->instance);
}

static void check_line(enum severity severity, const char *line) {
  (void)severity;
  for (; *line; line++)
    if ((unsigned char)*line < ' ')
      abort();
}

static nanoseconds a_minute_later(void) {
  static nanoseconds now;
  return now += 60 * SECOND;
}

static void read_as_plugin(uint8_t options) {
  struct settings settings = settings_default();
  settings.tally.report_qps = options & WITH_QPS;
  settings.tally.max_peers = options & WITH_PEERS;
  /* Seldom, for speed: a device may claim 65,535 ports. */
  settings.tally.report_ports = settings.builtin_rules =
      (options & WITH_ALL) == WITH_ALL;

  struct monitor *monitor =
      monitor_new(&settings, (struct monitor_host){a_minute_later, check_line});
  for (int i = 0; i < 4 && input.left; i++)
    monitor_read(monitor, &(struct value_sink){check_value, NULL});
  monitor_free(monitor);
}

static void read_as_command(void) {
  static const struct selection every_device;
  struct nldev *nldev = nldev_new();
  struct inventory *inventory = inventory_new(
      nldev, &(struct inventory_options){&every_device, 0, QPS_ALL});
  struct snapshot snapshot = inventory_read(inventory, 0, false);
  struct port_info port;

  if (snapshot.device_count)
    nldev_get_port(nldev, &snapshot.devices[0]->info, 1, &port);
  inventory_free(inventory);
  nldev_free(nldev);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0)
    return 0;
  input = (struct nldev_socket){.next = data + 1, .left = size - 1};
  if (*data & AS_COMMAND)
    read_as_command();
  else
    read_as_plugin(*data);
  return 0;
}
