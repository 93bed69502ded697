#include "rdma_cm/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

int error_set(struct error *error, const char *format, ...) {
  char raw[sizeof error->text];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(raw, sizeof raw, format, arguments);
  va_end(arguments);
  text_escape(error->text, sizeof error->text, raw, TEXT_ESCAPE_CONTROLS);
  return -1;
}

const char *error_with_cause(struct error *error, int status,
                             const char *format, ...) {
  char what[sizeof error->text];
  char cause[128];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(what, sizeof what, format, arguments);
  va_end(arguments);
  error_set(error, "%s: %s", what, strerror_r(-status, cause, sizeof cause));
  return error->text;
}

/* The length of the printable UTF-8 character at `text`, or 0. mbrtowc would
 * tie the answer to the locale. */
static size_t printable_length(const unsigned char *text) {
  static const uint32_t least[] = {[2] = 0xa0, [3] = 0x800, [4] = 0x10000};

  if (text[0] < 0x80)
    return text[0] >= ' ' && text[0] != 0x7f;
  if (text[0] < 0xc0 || text[0] >= 0xf8)
    return 0;

  size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
  uint32_t code = text[0] & (0x7fU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80)
      return 0;
    code = code << 6 | (text[i] & 0x3fU);
  }
  bool surrogate = code >= 0xd800 && code <= 0xdfff;
  return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

void text_escape(char *out, size_t size, const char *text,
                 enum text_controls controls) {
  const size_t escape_length = strlen("\\xNN");
  const unsigned char *next = (const unsigned char *)text;
  size_t used = 0;

  while (*next) {
    bool kept = controls == TEXT_KEEP_ASCII_CONTROLS && *next < ' ';
    size_t length = kept ? 1 : printable_length(next);
    if (used + (length ? length : escape_length) >= size)
      break;
    if (length) {
      memcpy(out + used, next, length);
      used += length;
      next += length;
    } else {
      snprintf(out + used, size - used, "\\x%02x", *next++);
      used += escape_length;
    }
  }
  out[used] = '\0';
}

static size_t least_of(size_t a, size_t b) { return a < b ? a : b; }

/* Levenshtein's distance, ignoring case and whatever lies past LONGEST. */
static size_t edit_distance(const char *a, const char *b) {
  enum { LONGEST = 63 };
  size_t a_length = strnlen(a, LONGEST);
  size_t b_length = strnlen(b, LONGEST);
  size_t row[LONGEST + 1];

  for (size_t j = 0; j <= b_length; j++)
    row[j] = j;
  for (size_t i = 0; i < a_length; i++) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b_length; j++) {
      bool same = tolower((unsigned char)a[i]) == tolower((unsigned char)b[j]);
      size_t replace = diagonal + !same;
      diagonal = row[j + 1];
      row[j + 1] = least_of(replace, least_of(row[j], row[j + 1]) + 1);
    }
  }
  return row[b_length];
}

const char *text_nearest(const char *misspelt, const char *const *words,
                         size_t count) {
  const char *nearest = words[0];
  for (size_t i = 1; i < count; i++)
    if (edit_distance(misspelt, words[i]) < edit_distance(misspelt, nearest))
      nearest = words[i];
  return nearest;
}
