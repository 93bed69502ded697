#include "cursor.h"

enum { BYTE_ORDER_MARK = 0xfeff };

yaml_encoding_t encoding_of(const struct input *input) {
  const unsigned char *text = input->text;

  if (input->size < 2)
    return YAML_UTF8_ENCODING;
  if ((text[0] == 0xff && text[1] == 0xfe) || (text[0] && !text[1]))
    return YAML_UTF16LE_ENCODING;
  if ((text[0] == 0xfe && text[1] == 0xff) || (!text[0] && text[1]))
    return YAML_UTF16BE_ENCODING;
  return YAML_UTF8_ENCODING;
}

/* libyaml has checked the text that matters, so this need not. */
static void decode(struct cursor *cursor) {
  yaml_encoding_t encoding = encoding_of(cursor->input);
  size_t left = cursor->input->size - cursor->offset;

  cursor->character = 0;
  cursor->size = 0;
  if (left < (encoding == YAML_UTF8_ENCODING ? 1 : 2))
    return;

  const unsigned char *bytes = cursor->input->text + cursor->offset;
  if (encoding != YAML_UTF8_ENCODING) {
    bool is_little = encoding == YAML_UTF16LE_ENCODING;
    cursor->character = (uint32_t)bytes[is_little] << 8 | bytes[!is_little];
    cursor->size = (bytes[is_little] & 0xfc) == 0xd8 && left >= 4 ? 4 : 2;
    return;
  }
  cursor->character = bytes[0] & (bytes[0] < 0x80 ? 0x7fU : 0x1fU);
  for (cursor->size = 1; bytes[0] >= 0x80 && cursor->size < left &&
                         (bytes[cursor->size] & 0xc0) == 0x80;)
    cursor->character =
        cursor->character << 6 | (bytes[cursor->size++] & 0x3fU);
}

void cursor_advance(struct cursor *cursor) {
  uint32_t passed = cursor->character;

  cursor->offset += cursor->size;
  decode(cursor);
  if (passed == '\n' || (passed == '\r' && cursor->character != '\n') ||
      passed == 0x85 || passed == 0x2028 || passed == 0x2029)
    cursor->mark = (yaml_mark_t){.line = cursor->mark.line + 1};
  else
    cursor->mark.column++;
}

static struct cursor cursor_at_start(const struct input *input) {
  struct cursor cursor = {.input = input};

  decode(&cursor);
  if (cursor.character == BYTE_ORDER_MARK) {
    cursor.offset = cursor.size;
    decode(&cursor);
  }
  return cursor;
}

bool cursor_is_before(const struct cursor *cursor, yaml_mark_t mark) {
  return cursor->size > 0 &&
         (cursor->mark.line < mark.line || (cursor->mark.line == mark.line &&
                                            cursor->mark.column < mark.column));
}

struct cursor cursor_at_mark(const struct input *input, yaml_mark_t mark) {
  struct cursor cursor = cursor_at_start(input);
  while (cursor_is_before(&cursor, mark))
    cursor_advance(&cursor);
  return cursor;
}

struct cursor cursor_at_offset(const struct input *input, size_t offset) {
  struct cursor cursor = cursor_at_start(input);
  while (cursor.size > 0 && cursor.offset + cursor.size <= offset)
    cursor_advance(&cursor);
  return cursor;
}
