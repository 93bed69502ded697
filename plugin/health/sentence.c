#include "sentence.h"

#include "rdma_cm/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void say_more(char sentence[SENTENCE_SIZE], const char *format, ...) {
  char raw[SENTENCE_SIZE + 8]; /* so that a cut falls in text_escape */
  size_t used = strlen(sentence);
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(raw, sizeof raw, format, arguments);
  va_end(arguments);
  text_escape(sentence + used, SENTENCE_SIZE - used, raw, TEXT_ESCAPE_CONTROLS);
}

void set_field(char field[SENTENCE_SIZE], const char *name) {
  snprintf(field, SENTENCE_SIZE, "%s", name ? name : "");
}

void names_add(struct names *names, const char *name) {
  for (size_t i = 0; i < names->count; i++)
    if (names->first[i] == name || strcmp(names->first[i], name) == 0)
      return;
  if (names->count < LENGTH(names->first))
    names->first[names->count++] = name;
  else
    names->has_more = true;
}

void say_names(char sentence[SENTENCE_SIZE], const struct names *names) {
  enum { ROOM = 48 };
  size_t start = strlen(sentence);
  size_t said = 0;

  for (; said < names->count; said++) {
    char name[ROOM + 1];
    text_escape(name, sizeof name, names->first[said], TEXT_ESCAPE_CONTROLS);
    if (said && strlen(sentence) - start + strlen(name) > ROOM)
      break;
    say_more(sentence, "%s%s%s", said ? ", " : "", name,
             strlen(names->first[said]) > ROOM ? "..." : "");
  }
  if (said < names->count || names->has_more)
    say_more(sentence, ", ...");
}

uint64_t failures_total(const struct failures *failures) {
  uint64_t total = 0;
  for (size_t reason = 0; reason < REASON_COUNT; reason++)
    total += failures->by_reason[reason];
  return total;
}

void say_failures(char sentence[SENTENCE_SIZE], const struct failures *failures,
                  const char *where) {
  size_t commonest = 0;

  for (size_t reason = 1; reason < REASON_COUNT; reason++)
    if (failures->by_reason[reason] > failures->by_reason[commonest])
      commonest = reason;

  uint64_t count = failures->by_reason[commonest];
  uint64_t others = failures_total(failures) - count;
  say_more(sentence, "%" PRIu64 " attempt%s%s %s %s", count, plural(count),
           where, count == 1 ? "was" : "were", reason_phrases[commonest]);
  if (others)
    say_more(sentence, "; %" PRIu64 " failed otherwise", others);
}
