#include "decode.h"

#include "attributes.h"

#include <errno.h>
#include <netinet/in.h>
#include <rdma/rdma_netlink.h>
#include <rdma/rdma_user_cm.h>
#include <stdio.h>

enum {
  NODE_TYPE_SWITCH = 2,    /* RDMA_NODE_IB_SWITCH */
  KERNEL_SPACE_SDP = 1,    /* old and vendor kernels */
  MAX_PORTS = UINT16_MAX,  /* each one becomes a series */
  MAX_MODULE_NAMES = 1024, /* they are never freed */
};

/* struct sockaddr_ib, which no UAPI header has. */
struct gid_sockaddr {
  uint16_t family;
  uint16_t pkey;
  uint32_t flow;
  struct address gid;
  uint16_t service_id[4]; /* big-endian, with the port last */
};

void module_names_clear(module_names *modules) {
  for (size_t i = 0; i < modules->count; i++)
    free(modules->items[i]);
  free(modules->items);
  *modules = (module_names){0};
}

static int intern_module(module_names *modules, const struct nlattr *attribute,
                         const char **interned) {
  *interned = NULL;
  if (!attribute)
    return 0;

  const char *name = payload_of(attribute);
  for (size_t i = 0; i < modules->count; i++)
    if (strcmp(modules->items[i], name) == 0) {
      *interned = modules->items[i];
      return 0;
    }

  if (modules->count == MAX_MODULE_NAMES)
    return -EBADMSG;
  if (array_reserve(modules, modules->count + 1))
    return -ENOMEM;
  char *copy = strdup(name);
  if (!copy)
    return -ENOMEM;
  *interned = modules->items[modules->count++] = copy;
  return 0;
}

static void copy_string(char *out, size_t size,
                        const struct nlattr *attribute) {
  snprintf(out, size, "%s",
           attribute ? (const char *)payload_of(attribute) : "");
}

static int fields_about(const struct nlmsghdr *message,
                        const struct device_info *device,
                        struct fields *fields) {
  if (fields_of_message(message, fields) || !fields->at[FIELD_DEVICE_INDEX] ||
      u32_or(fields->at[FIELD_DEVICE_INDEX], 0) != device->index)
    return -EBADMSG;
  return 0;
}

static enum transport decode_transport(const struct nlattr *attribute) {
  static const char *const protocols[TRANSPORT_UNKNOWN] = {
      [TRANSPORT_IB] = "ib",       [TRANSPORT_ROCE] = "roce",
      [TRANSPORT_IWARP] = "iw",    [TRANSPORT_OPA] = "opa",
      [TRANSPORT_USNIC] = "usnic",
  };
  int found = attribute ? vocabulary_find(payload_of(attribute), protocols,
                                          LENGTH(protocols))
                        : -1;
  return found < 0 ? TRANSPORT_UNKNOWN : (enum transport)found;
}

static uint8_t decode_state(const struct nlattr *attribute, uint8_t unknown) {
  uint8_t state = u8_or(attribute, unknown);
  return state < unknown ? state : unknown;
}

int decode_device(const struct nlmsghdr *message, struct device_info *device) {
  struct fields fields;
  if (fields_of_message(message, &fields) || !fields.at[FIELD_DEVICE_INDEX] ||
      !fields.at[FIELD_PORT])
    return -EBADMSG;

  bool is_switch = u8_or(fields.at[FIELD_NODE_TYPE], 0) == NODE_TYPE_SWITCH;
  device->generation = 0;
  device->index = u32_or(fields.at[FIELD_DEVICE_INDEX], 0);
  device->first_port = is_switch ? 0 : 1;
  device->last_port = u32_or(fields.at[FIELD_PORT], 0);
  device->transport = decode_transport(fields.at[FIELD_PROTOCOL]);
  copy_string(device->name, sizeof device->name, fields.at[FIELD_DEVICE_NAME]);
  return device->name[0] && device->last_port <= MAX_PORTS ? 0 : -EBADMSG;
}

int decode_port(const struct nlmsghdr *message,
                const struct device_info *device, struct port_info *port) {
  struct fields fields;
  if (fields_about(message, device, &fields))
    return -EBADMSG;

  /* One mlx4 device can have ports of both kinds; only InfiniBand has LIDs. */
  port->transport = device->transport;
  if (device->transport == TRANSPORT_IB || device->transport == TRANSPORT_ROCE)
    port->transport = fields.at[FIELD_LID] ? TRANSPORT_IB : TRANSPORT_ROCE;
  port->state = decode_state(fields.at[FIELD_PORT_STATE], PORT_STATE_UNKNOWN);
  port->physical_state =
      decode_state(fields.at[FIELD_PHYSICAL_STATE], PHYSICAL_UNKNOWN);
  copy_string(port->netdev, sizeof port->netdev, fields.at[FIELD_NETDEV]);
  return 0;
}

static int add_total(const struct fields *entry, void *context) {
  struct resource_totals *totals = context;
  if (!entry->at[FIELD_TOTAL_KIND] || !entry->at[FIELD_TOTAL_OBJECTS])
    return -EBADMSG;
  if (totals->count == MAX_RESOURCE_KINDS)
    return 0;

  struct resource_total *total = &totals->kinds[totals->count++];
  copy_string(total->kind, sizeof total->kind, entry->at[FIELD_TOTAL_KIND]);
  memcpy(&total->objects, payload_of(entry->at[FIELD_TOTAL_OBJECTS]),
         sizeof total->objects);
  return 0;
}

int decode_totals(const struct nlmsghdr *message,
                  const struct device_info *device,
                  struct resource_totals *totals) {
  struct fields fields;
  if (fields_about(message, device, &fields) || !fields.at[FIELD_TOTALS])
    return -EBADMSG;
  totals->count = 0;
  return for_each_entry(fields.at[FIELD_TOTALS],
                        RDMA_NLDEV_ATTR_RES_SUMMARY_ENTRY, add_total, totals);
}

static int decode_endpoint(const struct nlattr *attribute,
                           struct endpoint *endpoint) {
  *endpoint = (struct endpoint){0};
  if (!attribute)
    return 0;

  const void *payload = payload_of(attribute);
  size_t size = payload_size(attribute);
  if (size < sizeof(sa_family_t))
    return -EBADMSG;

  switch (*(const sa_family_t *)payload) {
  case AF_INET: {
    const struct sockaddr_in *ipv4 = payload;
    if (size < sizeof *ipv4)
      return -EBADMSG;
    *endpoint = (struct endpoint){address_from_ipv4(&ipv4->sin_addr),
                                  ntohs(ipv4->sin_port), FAMILY_IPV4};
    return 0;
  }
  case AF_INET6: {
    const struct sockaddr_in6 *ipv6 = payload;
    if (size < sizeof *ipv6)
      return -EBADMSG;
    memcpy(endpoint->address.bytes, &ipv6->sin6_addr, ADDRESS_SIZE);
    endpoint->port = ntohs(ipv6->sin6_port);
    endpoint->family = FAMILY_IPV6;
    return 0;
  }
  case AF_IB: {
    const struct gid_sockaddr *ib = payload;
    if (size < sizeof *ib)
      return -EBADMSG;
    *endpoint =
        (struct endpoint){ib->gid, ntohs(ib->service_id[3]), FAMILY_GID};
    return 0;
  }
  default:
    return 0;
  }
}

static uint8_t decode_port_space(const struct nlattr *attribute) {
  switch (u32_or(attribute, 0)) {
  case RDMA_PS_TCP:
    return SPACE_TCP;
  case RDMA_PS_UDP:
    return SPACE_UDP;
  case RDMA_PS_IB:
    return SPACE_IB;
  case RDMA_PS_IPOIB:
    return SPACE_IPOIB;
  case KERNEL_SPACE_SDP:
    return SPACE_SDP;
  default:
    return SPACE_UNKNOWN;
  }
}

static int fill_id(const struct fields *row, const struct decoder *decoder,
                   struct cm_id *id) {
  id->thread = u32_or(row->at[FIELD_THREAD], 0);
  id->number = u32_or(row->at[FIELD_ID_NUMBER], 0);
  id->has_number = row->at[FIELD_ID_NUMBER] != NULL;
  id->port = u32_or(row->at[FIELD_PORT], PORT_ANY);
  id->qp_number = u32_or(row->at[FIELD_QP_NUMBER], 0);
  id->qp_type = u8_or(row->at[FIELD_QP_TYPE], QP_TYPE_UNKNOWN);
  id->state = decode_state(row->at[FIELD_STATE], CM_UNKNOWN);
  id->port_space = decode_port_space(row->at[FIELD_PORT_SPACE]);
  if (decode_endpoint(row->at[FIELD_LOCAL], &id->local) ||
      decode_endpoint(row->at[FIELD_REMOTE], &id->remote))
    return -EBADMSG;

  /* Binding gives the destination a family, but no address. */
  if (address_is_wildcard(&id->remote.address))
    id->remote = (struct endpoint){0};
  /* The kernel leaves out port 0, which is a real port on a switch. */
  if (id->port == PORT_ANY && decoder->device->first_port == 0 &&
      !address_is_wildcard(&id->local.address))
    id->port = 0;
  if (id->port != PORT_ANY && (id->port < decoder->device->first_port ||
                               id->port > decoder->device->last_port))
    return -EBADMSG;
  return intern_module(decoder->modules, row->at[FIELD_MODULE], &id->module);
}

static int fill_qp(const struct fields *row, const struct decoder *decoder,
                   struct queue_pair *qp) {
  if (!row->at[FIELD_QP_NUMBER])
    return -EBADMSG;
  qp->thread = u32_or(row->at[FIELD_THREAD], 0);
  qp->number = u32_or(row->at[FIELD_QP_NUMBER], 0);
  qp->port = u32_or(row->at[FIELD_PORT], PORT_ANY);
  qp->state = decode_state(row->at[FIELD_STATE], QP_UNKNOWN);
  qp->type = u8_or(row->at[FIELD_QP_TYPE], QP_TYPE_UNKNOWN);
  return intern_module(decoder->modules, row->at[FIELD_MODULE], &qp->module);
}

int decode_id(const struct nlmsghdr *message, const struct decoder *decoder,
              struct cm_id *id) {
  struct fields row;
  if (fields_about(message, decoder->device, &row) || !row.at[FIELD_STATE] ||
      !row.at[FIELD_ID_NUMBER])
    return -EBADMSG;
  return fill_id(&row, decoder, id);
}

int decode_qp(const struct nlmsghdr *message, const struct decoder *decoder,
              struct queue_pair *qp) {
  struct fields row;
  if (fields_about(message, decoder->device, &row) || !row.at[FIELD_STATE])
    return -EBADMSG;
  return fill_qp(&row, decoder, qp);
}

struct table {
  const struct decoder *decoder;
  cm_id_list *ids;
  queue_pair_list *qps;
};

static int append_row(const struct fields *row, void *context) {
  const struct table *table = context;

  /* Kernels before 6.2 can give empty entries. */
  if (!row->at[FIELD_STATE])
    return 0;
  if (table->ids) {
    struct cm_id *id = array_append(table->ids);
    return id ? fill_id(row, table->decoder, id) : -ENOMEM;
  }
  struct queue_pair qp;
  int status = fill_qp(row, table->decoder, &qp);
  if (status == 0)
    status = array_reserve(table->qps, table->qps->count + 1);
  if (status == 0)
    table->qps->items[table->qps->count++] = qp;
  return status;
}

static int decode_table(const struct nlmsghdr *message, enum field field,
                        uint16_t entry_type, struct table table) {
  struct fields fields;
  if (fields_about(message, table.decoder->device, &fields) ||
      !fields.at[field])
    return -EBADMSG;
  return for_each_entry(fields.at[field], entry_type, append_row, &table);
}

int decode_id_table(const struct nlmsghdr *message,
                    const struct decoder *decoder, cm_id_list *ids) {
  return decode_table(message, FIELD_ID_TABLE, RDMA_NLDEV_ATTR_RES_CM_ID_ENTRY,
                      (struct table){.decoder = decoder, .ids = ids});
}

int decode_qp_table(const struct nlmsghdr *message,
                    const struct decoder *decoder, queue_pair_list *qps) {
  return decode_table(message, FIELD_QP_TABLE, RDMA_NLDEV_ATTR_RES_QP_ENTRY,
                      (struct table){.decoder = decoder, .qps = qps});
}

int decode_is_exclusive(const struct nlmsghdr *message, bool *exclusive) {
  struct fields fields;
  if (fields_of_message(message, &fields))
    return -EBADMSG;
  *exclusive = u8_or(fields.at[FIELD_NETNS_MODE], 1) == 0;
  return 0;
}

struct domains {
  const struct decoder *decoder;
  domain_list *list;
};

static uint64_t u64_or_0(const struct nlattr *attribute) {
  uint64_t value = 0;
  if (attribute)
    memcpy(&value, payload_of(attribute), sizeof value);
  return value;
}

static int append_domain(const struct fields *row, void *context) {
  const struct domains *domains = context;
  struct protection_domain *domain = array_append(domains->list);
  if (!domain)
    return -ENOMEM;
  domain->thread = u32_or(row->at[FIELD_THREAD], 0);
  domain->number = u32_or(row->at[FIELD_PD_NUMBER], 0);
  domain->objects = u64_or_0(row->at[FIELD_USERS]);
  return intern_module(domains->decoder->modules, row->at[FIELD_MODULE],
                       &domain->module);
}

static int add_user(const struct fields *row, void *context) {
  const struct domains *domains = context;
  FOR_EACH(domain, domains->list)
    if (row->at[FIELD_PD_NUMBER] &&
        domain->number == u32_or(row->at[FIELD_PD_NUMBER], 0)) {
      domain->qps += row->at[FIELD_QP_NUMBER] != NULL;
      domain->mrs += row->at[FIELD_MR_BYTES] != NULL;
      domain->mr_bytes += u64_or_0(row->at[FIELD_MR_BYTES]);
    }
  return 0;
}

int decode_domains(const struct nlmsghdr *message,
                   const struct decoder *decoder, domain_list *domains) {
  struct domains context = {decoder, domains};
  struct fields fields;

  if (fields_about(message, decoder->device, &fields))
    return -EBADMSG;
  if (fields.at[FIELD_PD_TABLE])
    return for_each_entry(fields.at[FIELD_PD_TABLE],
                          RDMA_NLDEV_ATTR_RES_PD_ENTRY, append_domain,
                          &context);
  if (fields.at[FIELD_QP_TABLE])
    return for_each_entry(fields.at[FIELD_QP_TABLE],
                          RDMA_NLDEV_ATTR_RES_QP_ENTRY, add_user, &context);
  if (fields.at[FIELD_MR_TABLE])
    return for_each_entry(fields.at[FIELD_MR_TABLE],
                          RDMA_NLDEV_ATTR_RES_MR_ENTRY, add_user, &context);
  return -EBADMSG;
}
