/* A model of the kernel's side of nldev, linked in place of the socket. It
 * follows drivers/infiniband/core/nldev.c and net/netlink/af_netlink.c. */
#ifndef MODEL_KERNEL_H
#define MODEL_KERNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  MODEL_MAX_DEVICES = 300,
  MODEL_TCP = 0x0106,
  MODEL_UDP = 0x0111,
  MODEL_IB = 0x013f,
  MODEL_IPOIB = 0x0002,
  MODEL_SDP = 0x0001,
};

struct model_qp {
  uint32_t number; /* 0: there is none */
  uint32_t port;
  uint8_t state;
  uint8_t type;
  const char *module;
};

struct model_pd {
  uint32_t number; /* set by model_add_pd */
  uint32_t thread;
  const char *module;
  uint64_t users; /* QPs, memory regions and the rest */
};

struct model_id {
  uint32_t number; /* set by model_add_id */
  uint32_t port;   /* 0: none */
  uint32_t space;  /* MODEL_TCP if left 0 */
  uint8_t state;
  const char *module;
  const char *local; /* IPv4, IPv6, or ib:GID */
  const char *remote;
  uint16_t local_port;
  uint16_t remote_port;
  uint32_t thread;
  uint32_t qp_number;
  /* For tests to judge a read by. */
  uint64_t born_at;
  uint64_t changed_at;
};

struct model_counter {
  const char *name;
  uint64_t value;
};

struct model_device {
  uint32_t index;
  char name[64];
  uint32_t last_port; /* 0 makes it a switch */
  const char *protocol;
  uint32_t ethernet_ports; /* a bit for each */
  uint32_t down_ports;     /* likewise */
  uint32_t init_ports;     /* likewise */
  int port_error;          /* answers every request for a port with this */
  size_t port_gets;
  struct model_counter counters[8]; /* of each port; those that have a name */
  int counter_error;                /* answers every request for those */
  size_t counter_gets;
  uint32_t next_number;
  struct model_id *ids; /* by number */
  size_t id_count;
  size_t id_capacity;
  struct model_qp qps[256]; /* by number */
  size_t qp_count;
  uint32_t next_pd_number;
  struct model_pd *pds; /* by number */
  size_t pd_count;
  int error;           /* answers every request for its resources with this */
  int qp_error;        /* and every request for a QP with this */
  uint32_t failing_qp; /* if not 0, the only one that `qp_error` is for */
  size_t requests;
};

enum model_fault {
  FAULT_NONE,
  /* These the reader can ride out. */
  FAULT_EINTR,
  FAULT_STALE_REPLY,
  FAULT_FORGED_REPLY,
  /* These may cost a read. */
  FAULT_ENOBUFS,
  FAULT_EMSGSIZE,
  FAULT_EPERM,
  FAULT_ERROR_REPLY,
  FAULT_ERROR_IN_DONE,
  FAULT_CUT_SHORT,
  FAULT_TOO_LONG_FOR_BUFFER,
  FAULT_WRONG_LENGTH,
  FAULT_BROKEN_ATTRIBUTE,
  FAULT_NO_REPLY,
  FAULT_COUNT
};

extern struct model_kernel {
  struct model_device *devices[MODEL_MAX_DEVICES]; /* by index */
  size_t device_count;
  uint32_t next_index;

  uint64_t generation; /* of ib_core */
  bool has_no_rdma;
  bool is_exclusive; /* its network namespace mode */
  bool numbers_no_ids;
  bool adds_noise; /* empty entries, and attributes from the future */
  unsigned small_reply_percent; /* large allocations that fail */
  size_t queue_limit;           /* replies past this many are dropped */
  int list_error;
  size_t total_is_off_by; /* as if IDs came and went around each count */

  /* Called wherever the kernel lets go of its locks. */
  void (*meanwhile)(void);
  bool holds_device; /* then `meanwhile` may not remove one */
  void (*on_datagram)(const void *data, size_t length);
  uint64_t ticks;

  enum model_fault fault;
  size_t faulty_call; /* counted from 1 */
  bool fault_persists;

  size_t calls;
  size_t open_sockets;
  size_t counts;
  size_t gets;
  size_t dumps;
  uint64_t work; /* in gets, for all that is asked of the IDs */
  size_t qp_gets;
  size_t qp_dumps;
  uint64_t random_state;
} kernel;

void model_reset(uint64_t seed);

/* Unloads ib_core and loads it again, with no device. */
void model_reload(void);

/* A seeded number below `bound`. */
uint32_t model_random(uint32_t bound);

struct model_device *model_add_device(const char *name, uint32_t last_port);
void model_remove_device(struct model_device *device);
struct model_device *model_find_device(uint32_t index);

/* Numbers it cyclically. The pointer lasts until the table next changes. */
struct model_id *model_add_id(struct model_device *device, struct model_id id);
void model_add_ids(struct model_device *device, size_t count,
                   struct model_id id);
void model_remove_ids(struct model_device *device, size_t first, size_t count);
void model_add_qp(struct model_device *device, struct model_qp qp);
void model_remove_qp(struct model_device *device, uint32_t number);
struct model_pd *model_add_pd(struct model_device *device, struct model_pd pd);
void model_remove_pds(struct model_device *device, size_t first, size_t count);

/* The position of the first ID whose number is not below `number`. */
size_t model_position(const struct model_device *device, uint64_t number);

#endif
