/* Names that every receiver takes: at most 63 bytes of A-Z a-z 0-9 _ - */
#ifndef RDMA_CM_TALLY_NAMES_H
#define RDMA_CM_TALLY_NAMES_H

#include "rdma_cm/tally.h"

struct name {
  char text[NAME_SIZE];
};

/* PREFIX-TEXT, with at most `length` bytes of the text. */
struct name name_of_part(const char *prefix, const char *text, size_t length);
struct name name_of(const char *prefix, const char *text);

/* Unlike other names, those of two devices do not coincide. */
struct name name_of_device(const char *device);
struct name name_of_port(const char *device, uint32_t port);

#endif
