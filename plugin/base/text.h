/* Messages, and text that came from outside. */
#ifndef RDMA_CM_TEXT_H
#define RDMA_CM_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

static inline bool text_begins(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* What went wrong, as one line that is safe to print. */
struct error {
  char text[1024];
};

/* Gives -1, for use in a return statement. */
int error_set(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Adds ": " and the words for `status`, a negative errno. Gives the text. */
const char *error_with_cause(struct error *error, int status,
                             const char *format, ...)
    __attribute__((format(printf, 3, 4)));

enum text_controls { TEXT_ESCAPE_CONTROLS, TEXT_KEEP_ASCII_CONTROLS };

/* Copies `text`, writing control characters, invisible ones and bytes that are
 * not UTF-8 as \xNN. Four times the length of `text` is always room enough. */
void text_escape(char *out, size_t size, const char *text,
                 enum text_controls controls);

#endif
