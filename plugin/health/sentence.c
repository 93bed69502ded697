#include "sentence.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void say_more(char sentence[SENTENCE_SIZE], const char *format, ...) {
  char raw[SENTENCE_SIZE + 8]; /* so that a cut falls in text_escape */
  size_t used = strlen(sentence);
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(raw, sizeof raw, format, arguments);
  va_end(arguments);
  text_escape(sentence + used, SENTENCE_SIZE - used, raw, TEXT_ESCAPE_CONTROLS);
}

void say_names(char sentence[SENTENCE_SIZE], const string_list *names) {
  enum { ROOM = 48, MOST = 3 };
  size_t start = strlen(sentence);
  size_t said = 0;

  for (; said < names->count && said < MOST; said++) {
    char name[ROOM + 1];
    text_escape(name, sizeof name, names->items[said], TEXT_ESCAPE_CONTROLS);
    if (said && strlen(sentence) - start + strlen(name) > ROOM)
      break;
    say_more(sentence, "%s%s%s", said ? ", " : "", name,
             strlen(names->items[said]) > ROOM ? "..." : "");
  }
  if (said < names->count)
    say_more(sentence, ", ...");
}

void say_volumes(char sentence[SENTENCE_SIZE], const string_list *mounts,
                 const string_list *volumes) {
  string_list disks = *volumes;

  /* An NFS volume is named by its mount point, and so sorts first. */
  for (; disks.count && *disks.items[0] == '/'; disks.count--)
    disks.items++;
  say_names(sentence, mounts->count ? mounts : volumes);
  if (!mounts->count || !disks.count)
    return;
  say_more(sentence, " (");
  say_names(sentence, &disks);
  say_more(sentence, ")");
}

void say_duration(char sentence[SENTENCE_SIZE], uint64_t seconds) {
  uint64_t minutes = seconds / 60;

  if (seconds < 120)
    say_more(sentence, "%" PRIu64 " s", seconds);
  else if (minutes < 60)
    say_more(sentence, "%" PRIu64 " min %" PRIu64 " s", minutes, seconds % 60);
  else
    say_more(sentence, "%" PRIu64 " h %" PRIu64 " min", minutes / 60,
             minutes % 60);
}

void set_field(char field[SENTENCE_SIZE], const char *name) {
  snprintf(field, SENTENCE_SIZE, "%s", name);
}
