#include "rdma_cm/words.h"

#include <ctype.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static unsigned char folded(char letter) {
  return letter == '-' ? '_' : (unsigned char)tolower((unsigned char)letter);
}

static bool is_same_word(const char *typed, const char *word) {
  typed += strspn(typed, " ");
  for (; *word && folded(*typed) == folded(*word); word++)
    typed++;
  return !*word && !typed[strspn(typed, " ")];
}

/* They share three quarters of their letters, or one begins the other. */
static bool is_close(const char *a, const char *b) {
  size_t letters[UCHAR_MAX + 1] = {0};
  size_t a_length = strlen(a);
  size_t b_length = strlen(b);
  size_t shorter = a_length < b_length ? a_length : b_length;
  size_t shared = 0;

  for (size_t i = 0; i < a_length; i++)
    letters[folded(a[i])]++;
  for (size_t i = 0; i < b_length; i++)
    if (letters[folded(b[i])] > 0) {
      letters[folded(b[i])]--;
      shared++;
    }
  return 4 * shared >= 3 * (a_length + b_length - shorter) ||
         (shorter >= 3 && strncasecmp(a, b, shorter) == 0);
}

const char *likely_word(const char *misspelt, const char *const *words,
                        size_t count) {
  const char *nearest = text_nearest(misspelt, words, count);
  return is_close(misspelt, nearest) ? nearest : NULL;
}

int parse_word(const char *what, const char *value, const char *const *words,
               size_t count, struct error *error) {
  for (size_t i = 0; i < count; i++)
    if (is_same_word(value, words[i]))
      return (int)i;
  return unknown_word(what, value, words, count, error);
}

int unknown_word(const char *what, const char *value, const char *const *words,
                 size_t count, struct error *error) {
  const char *likely = likely_word(value, words, count);
  char choices[512] = "";

  for (size_t i = 0, used = 0; i < count; i++, used = strlen(choices))
    snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "",
             words[i]);
  if (!likely)
    return error_set(error, "unknown %s \"%.64s\" (one of: %s)", what, value,
                     choices);
  return error_set(error, "unknown %s \"%.64s\"; did you mean \"%s\"?", what,
                   value, likely);
}

char *next_in_list(char **rest, const char *separators) {
  char *item = *rest;
  if (!item)
    return NULL;

  char *end = item;
  for (bool may_close = true; *end && !strchr(separators, *end); end++) {
    char *closing = *end == '[' && may_close ? strchr(end, ']') : end;
    may_close &= closing != NULL;
    end = closing ? closing : end;
  }
  *rest = *end ? end + 1 : NULL;
  *end = '\0';
  return item;
}
