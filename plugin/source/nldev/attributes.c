#include "attributes.h"

#include "rdma_cm/array.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <rdma/rdma_netlink.h>

#define ATTRIBUTE(name, field, type)                                           \
  [RDMA_NLDEV_ATTR_##name] = {FIELD_##field, MNL_TYPE_##type}

static const struct policy {
  enum field field;
  enum mnl_attr_data_type type;
} policies[] = {
    ATTRIBUTE(DEV_INDEX, DEVICE_INDEX, U32),
    ATTRIBUTE(DEV_NAME, DEVICE_NAME, NUL_STRING),
    ATTRIBUTE(DEV_NODE_TYPE, NODE_TYPE, U8),
    ATTRIBUTE(DEV_PROTOCOL, PROTOCOL, NUL_STRING),
    ATTRIBUTE(PORT_INDEX, PORT, U32),
    ATTRIBUTE(PORT_STATE, PORT_STATE, U8),
    ATTRIBUTE(PORT_PHYS_STATE, PHYSICAL_STATE, U8),
    ATTRIBUTE(LID, LID, U32),
    ATTRIBUTE(NDEV_NAME, NETDEV, NUL_STRING),
    ATTRIBUTE(RES_SUMMARY, TOTALS, NESTED),
    ATTRIBUTE(RES_SUMMARY_ENTRY_NAME, TOTAL_KIND, NUL_STRING),
    ATTRIBUTE(RES_SUMMARY_ENTRY_CURR, TOTAL_OBJECTS, U64),
    ATTRIBUTE(RES_CM_ID, ID_TABLE, NESTED),
    ATTRIBUTE(RES_QP, QP_TABLE, NESTED),
    ATTRIBUTE(RES_CM_IDN, ID_NUMBER, U32),
    ATTRIBUTE(RES_LQPN, QP_NUMBER, U32),
    ATTRIBUTE(RES_TYPE, QP_TYPE, U8),
    ATTRIBUTE(RES_STATE, STATE, U8),
    ATTRIBUTE(RES_PS, PORT_SPACE, U32),
    ATTRIBUTE(RES_SRC_ADDR, LOCAL, BINARY),
    ATTRIBUTE(RES_DST_ADDR, REMOTE, BINARY),
    ATTRIBUTE(RES_KERN_NAME, MODULE, NUL_STRING),
    ATTRIBUTE(RES_PID, THREAD, U32),
    ATTRIBUTE(RES_PD, PD_TABLE, NESTED),
    ATTRIBUTE(RES_MR, MR_TABLE, NESTED),
    ATTRIBUTE(RES_PDN, PD_NUMBER, U32),
    ATTRIBUTE(RES_USECNT, USERS, U64),
    ATTRIBUTE(RES_MRLEN, MR_BYTES, U64),
    [RDMA_NLDEV_SYS_ATTR_NETNS_MODE] = {FIELD_NETNS_MODE, MNL_TYPE_U8},
};

/* Where a walk over attributes stands. */
struct walk {
  const char *next;
  size_t left;
};

/* Gives NULL at the end, and at a broken attribute, with bytes left. libmnl's
 * own walk cannot tell the two apart, so would read half a row as a row. */
static const struct nlattr *step(struct walk *walk) {
  const struct nlattr *attribute = (const void *)walk->next;
  if (walk->left < sizeof *attribute ||
      attribute->nla_len < sizeof *attribute || attribute->nla_len > walk->left)
    return NULL;

  size_t size = (size_t)MNL_ALIGN(attribute->nla_len);
  if (size > walk->left)
    size = walk->left;
  walk->next += size;
  walk->left -= size;
  return attribute;
}

static unsigned type_of(const struct nlattr *attribute) {
  return attribute->nla_type & (unsigned)NLA_TYPE_MASK;
}

/* Integers and addresses make up a row. Calling into libmnl for each of them
 * took a twentieth of a large read. */
static bool is_valid(const struct nlattr *attribute,
                     enum mnl_attr_data_type type) {
  if (type == MNL_TYPE_U8)
    return payload_size(attribute) == sizeof(uint8_t);
  if (type == MNL_TYPE_U32)
    return payload_size(attribute) == sizeof(uint32_t);
  return type == MNL_TYPE_BINARY || mnl_attr_validate(attribute, type) == 0;
}

static int index_fields(struct walk walk, struct fields *fields) {
  *fields = (struct fields){0};
  for (const struct nlattr *attribute; (attribute = step(&walk));) {
    unsigned type = type_of(attribute);
    if (type >= LENGTH(policies) || policies[type].field == FIELD_IGNORED)
      continue;
    if (!is_valid(attribute, policies[type].type))
      return -EBADMSG;
    fields->at[policies[type].field] = attribute;
  }
  return walk.left ? -EBADMSG : 0;
}

static struct walk inside(const struct nlattr *nest) {
  return (struct walk){payload_of(nest), payload_size(nest)};
}

int fields_of_message(const struct nlmsghdr *message, struct fields *fields) {
  struct walk walk = {(const char *)(message + 1),
                      message->nlmsg_len - sizeof *message};
  return index_fields(walk, fields);
}

int for_each_entry(const struct nlattr *table, uint16_t entry_type,
                   entry_handler *handle, void *context) {
  struct walk walk = inside(table);
  for (const struct nlattr *entry; (entry = step(&walk));) {
    if (type_of(entry) != entry_type)
      continue;
    struct fields fields;
    int status = index_fields(inside(entry), &fields);
    if (status == 0)
      status = handle(&fields, context);
    if (status)
      return status;
  }
  return walk.left ? -EBADMSG : 0;
}
