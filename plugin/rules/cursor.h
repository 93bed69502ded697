/* Finds the character at a place that libyaml has named, and the reverse. */
#ifndef RDMA_CM_RULES_CURSOR_H
#define RDMA_CM_RULES_CURSOR_H

#include "document.h"

#include <stdbool.h>
#include <stdint.h>

struct cursor {
  const struct input *input;
  yaml_mark_t mark;
  size_t offset;
  size_t size;        /* of `character`; 0 at the end of the text */
  uint32_t character; /* right only within the Basic Multilingual Plane */
};

yaml_encoding_t encoding_of(const struct input *input);

struct cursor cursor_at_mark(const struct input *input, yaml_mark_t mark);
struct cursor cursor_at_offset(const struct input *input, size_t offset);

/* False at the end of the text. */
bool cursor_is_before(const struct cursor *cursor, yaml_mark_t mark);
void cursor_advance(struct cursor *cursor);

#endif
