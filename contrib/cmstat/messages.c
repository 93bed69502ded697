#include "messages.h"

#include "rdma_cm/text.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

void say(const char *format, ...) {
  char raw[sizeof(struct error)];
  char line[sizeof raw];
  va_list values;

  va_start(values, format);
  vsnprintf(raw, sizeof raw, format, values);
  va_end(values);
  text_escape(line, sizeof line, raw, TEXT_ESCAPE_CONTROLS);
  warnx("%s", line);
}

void *allocated(void *pointer) {
  if (!pointer)
    die(EXIT_FAILURE, "out of memory");
  return pointer;
}
