/* The words shared by values, rules and rdma-cmstat. */
#ifndef RDMA_CM_VOCABULARY_H
#define RDMA_CM_VOCABULARY_H

#include <stddef.h>
#include <stdint.h>

/* The kernel's enum rdma_cm_state, which no UAPI header has. */
enum cm_state {
  CM_IDLE,
  CM_ADDR_QUERY,
  CM_ADDR_RESOLVED,
  CM_ROUTE_QUERY,
  CM_ROUTE_RESOLVED,
  CM_CONNECT,
  CM_DISCONNECT,
  CM_ADDR_BOUND,
  CM_LISTEN,
  CM_DEVICE_REMOVAL,
  CM_DESTROYING,
  CM_ADDRINFO_QUERY, /* this and the next: Linux 6.18 */
  CM_ADDRINFO_RESOLVED,
  CM_UNKNOWN,
  CM_STATE_COUNT
};

enum port_space {
  SPACE_TCP,
  SPACE_UDP,
  SPACE_IB,
  SPACE_IPOIB,
  SPACE_SDP,
  SPACE_UNKNOWN,
  SPACE_COUNT
};

/* Up to QP_ERR, the kernel's enum ib_qp_state. */
enum qp_state {
  QP_RESET,
  QP_INIT,
  QP_RTR,
  QP_RTS,
  QP_SQD,
  QP_SQE,
  QP_ERR,
  QP_UNKNOWN,
  QP_NONE,
  QP_STATE_COUNT
};

/* QP types keep the kernel's numbers. */
enum { QP_TYPE_RC = 2, QP_TYPE_UNKNOWN = 254 };

enum role { ROLE_CLIENT, ROLE_SERVER, ROLE_COUNT };

enum transport {
  TRANSPORT_IB,
  TRANSPORT_ROCE,
  TRANSPORT_IWARP,
  TRANSPORT_OPA,
  TRANSPORT_USNIC,
  TRANSPORT_UNKNOWN
};

/* Up to the unknown, the kernel's enum ib_port_state. */
enum port_state {
  PORT_NOP,
  PORT_DOWN,
  PORT_INIT,
  PORT_ARMED,
  PORT_ACTIVE,
  PORT_ACTIVE_DEFER,
  PORT_STATE_UNKNOWN
};

/* Likewise, its enum ib_port_phys_state. */
enum physical_state {
  PHYSICAL_NOP,
  PHYSICAL_SLEEP,
  PHYSICAL_POLLING,
  PHYSICAL_DISABLED,
  PHYSICAL_TRAINING,
  PHYSICAL_LINK_UP,
  PHYSICAL_ERROR_RECOVERY,
  PHYSICAL_TEST,
  PHYSICAL_UNKNOWN
};

enum message_group {
  MESSAGES_SENT,
  MESSAGES_RECEIVED,
  MESSAGES_RETRIED,
  MESSAGES_DUPLICATE,
  MESSAGE_GROUP_COUNT
};

enum cm_message {
  MESSAGE_REQ,
  MESSAGE_MRA,
  MESSAGE_REJ,
  MESSAGE_REP,
  MESSAGE_RTU,
  MESSAGE_DREQ,
  MESSAGE_DREP,
  MESSAGE_SIDR_REQ,
  MESSAGE_SIDR_REP,
  MESSAGE_LAP,
  MESSAGE_APR,
  MESSAGE_COUNT
};

enum session_status {
  SESSION_UNREADABLE,
  SESSION_UP,
  SESSION_DOWN,
  SESSION_IDLE /* not seen to be connected, nor trying to be */
};

enum outcome_kind {
  OUTCOME_ESTABLISHED,
  OUTCOME_FAILED,
  OUTCOME_CLOSED,
  OUTCOME_KIND_COUNT
};

enum failure_reason {
  REASON_NO_LISTENER,
  REASON_REJECTED,
  REASON_UNREACHABLE,
  REASON_UNRESOLVED,
  REASON_DECLINED,
  REASON_ABANDONED,
  REASON_COUNT
};

extern const char *const cm_state_names[CM_STATE_COUNT];
extern const char *const port_space_names[SPACE_COUNT];
extern const char *const qp_state_names[QP_STATE_COUNT];
extern const char *const role_names[ROLE_COUNT];
extern const char *const transport_names[TRANSPORT_UNKNOWN];
extern const char *const port_state_names[PORT_STATE_UNKNOWN];
extern const char *const message_group_names[MESSAGE_GROUP_COUNT];
extern const char *const message_names[MESSAGE_COUNT];
extern const char *const outcome_kind_names[OUTCOME_KIND_COUNT];
extern const char *const reason_names[REASON_COUNT];

/* What became of an attempt, to follow "it was" or "they were". */
extern const char *const reason_phrases[REASON_COUNT];

/* An enum port_space, from one of the kernel's RDMA_PS_ numbers. */
uint8_t port_space_from_kernel(uint32_t number);

const char *qp_type_name(uint8_t type);

/* The index of `word`, in any case, or -1. */
int vocabulary_find(const char *word, const char *const *names, size_t count);

#endif
