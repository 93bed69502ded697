#include "rdma_cm/endpoint.h"

#include <arpa/inet.h>
#include <string.h>

enum { IPV4_OFFSET = 12 };

static const struct address any_ipv6;
static const struct address any_ipv4 = {{[10] = 0xff, [11] = 0xff}};

struct address address_from_ipv4(const void *four_bytes) {
  struct address address = any_ipv4;
  memcpy(address.bytes + IPV4_OFFSET, four_bytes, ADDRESS_SIZE - IPV4_OFFSET);
  return address;
}

bool address_is_ipv4(const struct address *address) {
  return memcmp(address->bytes, any_ipv4.bytes, IPV4_OFFSET) == 0;
}

bool address_equal(const struct address *a, const struct address *b) {
  return memcmp(a->bytes, b->bytes, ADDRESS_SIZE) == 0;
}

bool endpoint_equal(const struct endpoint *a, const struct endpoint *b) {
  return a->port == b->port && a->family == b->family &&
         address_equal(&a->address, &b->address);
}

bool address_is_wildcard(const struct address *address) {
  return address_equal(address, &any_ipv4) || address_equal(address, &any_ipv6);
}

static void format(const struct address *address, bool dotted,
                   char out[ADDRESS_TEXT_SIZE]) {
  if (dotted)
    inet_ntop(AF_INET, address->bytes + IPV4_OFFSET, out, ADDRESS_TEXT_SIZE);
  else
    inet_ntop(AF_INET6, address->bytes, out, ADDRESS_TEXT_SIZE);
}

void address_format(const struct address *address,
                    char out[ADDRESS_TEXT_SIZE]) {
  format(address, address_is_ipv4(address), out);
}

void endpoint_format_address(const struct endpoint *endpoint,
                             char out[ADDRESS_TEXT_SIZE]) {
  format(&endpoint->address, endpoint->family == FAMILY_IPV4, out);
}
