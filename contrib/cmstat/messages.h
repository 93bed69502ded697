/* Messages and failures. Each is one line, safe for a terminal. */
#ifndef RDMA_CMSTAT_MESSAGES_H
#define RDMA_CMSTAT_MESSAGES_H

#include "rdma_cm/rules.h"

enum { EXIT_USAGE = 2 };

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(int status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* From now on die() calls this with its line, and exits with the result. */
void set_last_words(int (*last_words)(const char *line));

/* Dies if `pointer` is NULL. */
void *allocated(void *pointer);

#define PUSH(array, ...)                                                       \
  allocated(array_push((array), __VA_ARGS__) ? (array) : NULL)

static inline const char *plural(size_t count) { return count == 1 ? "" : "s"; }

/* Dies if stdout has failed. */
void flush_output(void);

/* Says them unless `*said`, a rule set's version, shows that it has. */
void say_warnings(const struct rule_set *rules, uint64_t *said);

#endif
