/* Records that can outlast a restart. A step describes its own, and the state
 * file needs to know no more of them. */
#ifndef RDMA_CM_TABLE_H
#define RDMA_CM_TABLE_H

#include "array.h"
#include "map.h"

#include <stdint.h>

struct field {
  const char *name; /* NULL past the last */
  enum {
    FIELD_NUMBER, /* unsigned, of 1, 2, 4 or 8 bytes */
    FIELD_FLAG,
    FIELD_WORD, /* an enum */
    FIELD_TEXT, /* an array of char */
    FIELD_ADDRESS,
    FIELD_LIST /* a string_list */
  } type;
  size_t offset;
  size_t size;
  const char *const *words;
  size_t word_count;
};

/* The file that uses these defines RECORD as the records' type. */
#define FIELD_AT(member)                                                       \
  .offset = offsetof(RECORD, member), .size = sizeof(((RECORD *)0)->member)
#define FIELD(name, type, member)                                              \
  { (name), FIELD_##type, FIELD_AT(member) }
#define WORD_FIELD(name, member, names)                                        \
  { (name), FIELD_WORD, FIELD_AT(member), (names), LENGTH(names) }

struct schema {
  const char *name;
  size_t record_size; /* a record begins with its key, a uint64_t */
  const struct field *fields;
  bool (*is_stored)(const void *record); /* NULL if all are */
  void (*release)(void *record); /* frees all but its lists; may be NULL */
  bool outlasts_reboot;
  bool is_constant; /* a record is only added or removed, and never changed */
};

struct table {
  const struct schema *schema;
  struct map records;
};

/* A record never moves. */
void *table_find(const struct table *table, uint64_t key);

/* Finds it, or adds one that has only its key. NULL if out of memory. */
void *table_get(struct table *table, uint64_t key);
void table_remove(struct table *table, void *record);
void table_clear(struct table *table);

#define FOR_EACH_RECORD(type, record, table)                                   \
  FOR_EACH_VALUE (type, record, &(table)->records)

#endif
