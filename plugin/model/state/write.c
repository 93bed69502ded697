#include "format.h"

#include "base/hash.h"
#include "rdma_cm/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define RECORD struct heading
const struct field heading_fields[] = {
    FIELD("version", NUMBER, version),
    FIELD("boot", TEXT, boot),
    FIELD("channel", TEXT, channel),
    FIELD("written_at", NUMBER, written_at),
    {0},
};

struct heading heading_of(const char *channel, nanoseconds written_at) {
  struct heading heading = {STATE_VERSION, .written_at = written_at};

  file_read(heading.boot, sizeof heading.boot, AT_FDCWD,
            "/proc/sys/kernel/random/boot_id");
  heading.boot[strcspn(heading.boot, "\n")] = '\0';
  snprintf(heading.channel, sizeof heading.channel, "%s",
           channel ? channel : "");
  return heading;
}

/* Names need not be UTF-8, so each byte is written as one character. */
static void write_text(FILE *stream, const char *text) {
  fputc('"', stream);
  for (; *text; text++)
    if (*text < ' ' || *text > '~' || *text == '"' || *text == '\\')
      fprintf(stream, "\\x%02x", (unsigned char)*text);
    else
      fputc(*text, stream);
  fputc('"', stream);
}

static uint64_t number_at(const void *value, size_t size) {
  switch (size) {
  case sizeof(uint8_t):
    return *(const uint8_t *)value;
  case sizeof(uint16_t):
    return *(const uint16_t *)value;
  case sizeof(uint32_t):
    return *(const uint32_t *)value;
  default:
    return *(const uint64_t *)value;
  }
}

static void write_field(FILE *stream, const struct field *field,
                        const char *record) {
  const void *value = record + field->offset;
  const string_list *list = value;
  char address[ADDRESS_TEXT_SIZE];

  fprintf(stream, "%s: ", field->name);
  switch (field->type) {
  case FIELD_NUMBER:
  case FIELD_FLAG:
    fprintf(stream, "%" PRIu64, number_at(value, field->size));
    break;
  case FIELD_WORD:
    write_text(stream, field->words[number_at(value, field->size)]);
    break;
  case FIELD_TEXT:
    write_text(stream, value);
    break;
  case FIELD_ADDRESS:
    address_format(value, address);
    write_text(stream, address);
    break;
  case FIELD_LIST:
    fputc('[', stream);
    FOR_EACH (text, list) {
      write_text(stream, *text);
      fputs(", ", stream);
    }
    fputc(']', stream);
    break;
  }
  fputs(", ", stream);
}

static bool is_stored(const struct schema *schema, const void *record) {
  return !schema->is_stored || schema->is_stored(record);
}

static void write_table(FILE *stream, const struct table *table) {
  fprintf(stream, "\n%s: [", table->schema->name);
  FOR_EACH_RECORD (uint64_t, key, table) {
    if (!is_stored(table->schema, key))
      continue;
    fprintf(stream, "\n  {key: %" PRIu64 ", ", *key);
    for (const struct field *field = table->schema->fields; field->name;
         field++)
      write_field(stream, field, (const char *)key);
    fputs("},", stream);
  }
  fputs("],", stream);
}

/* All is within one pair of braces, so a file that is cut short cannot pass for
 * a whole one. */
int format_write(byte_list *text, const struct heading *heading,
                 struct table *const *tables) {
  char *bytes = NULL;
  size_t size;
  FILE *stream = open_memstream(&bytes, &size);

  if (!stream)
    return -ENOMEM;
  fputc('{', stream);
  for (const struct field *field = heading_fields; field->name; field++)
    write_field(stream, field, (const char *)heading);
  for (; *tables; tables++)
    write_table(stream, *tables);
  fputs("\n}\n", stream);

  bool has_failed = ferror(stream);
  has_failed |= fclose(stream) != 0;
  if (has_failed || size > MAX_STATE_SIZE) {
    free(bytes);
    return has_failed ? -ENOMEM : -EFBIG;
  }
  free(text->items);
  *text = (byte_list){(unsigned char *)bytes, size, size};
  return 0;
}

static uint64_t digest_field(uint64_t digest, const struct field *field,
                             const char *record) {
  const void *value = record + field->offset;
  const string_list *list = value;

  if (field->type == FIELD_TEXT)
    return hash_text(digest, value);
  if (field->type != FIELD_LIST)
    return hash_bytes(digest, value, field->size);
  FOR_EACH (text, list)
    digest = hash_text(digest, *text);
  return hash_text(digest, "");
}

uint64_t format_digest(struct table *const *tables) {
  uint64_t digest = 1;

  for (; *tables; tables++) {
    const struct schema *schema = (*tables)->schema;

    digest = hash_text(digest, schema->name);
    FOR_EACH_RECORD (uint64_t, key, *tables) {
      if (!is_stored(schema, key))
        continue;
      digest = hash_number(digest, *key);
      if (schema->is_constant)
        continue;
      for (const struct field *field = schema->fields; field->name; field++)
        digest = digest_field(digest, field, (const char *)key);
    }
  }
  return digest;
}
