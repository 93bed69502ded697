/* Writes JSON to stdout. libsmartcols can write only a document of one list. */
#ifndef RDMA_CMSTAT_JSON_H
#define RDMA_CMSTAT_JSON_H

#include <stdbool.h>

/* Zeroed, it writes a member on each line. */
struct json {
  bool is_one_line;
  int depth;
  bool has_member; /* at this depth */
};

/* `key` is NULL at the top and in an array. `bracket` is { or [, and } or ]. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* Each writes null for NULL. A literal is a number, true or false. */
void json_put_text(struct json *json, const char *key, const char *text);
void json_put_literal(struct json *json, const char *key, const char *text);

#endif
