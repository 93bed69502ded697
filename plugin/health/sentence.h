/* Putting a problem into words. */
#ifndef RDMA_CM_HEALTH_SENTENCE_H
#define RDMA_CM_HEALTH_SENTENCE_H

#include "rdma_cm/facts.h"
#include "rdma_cm/problems.h"

/* Appends as much as fits, made safe to print. */
void say_more(char sentence[SENTENCE_SIZE], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The same, in place of what was there. */
#define say_anew(sentence, ...)                                                \
  ((sentence)[0] = '\0', say_more((sentence), __VA_ARGS__))

/* Copies a name as it is. */
void set_field(char field[SENTENCE_SIZE], const char *name);

static inline const char *plural(uint64_t count) {
  return count == 1 ? "" : "s";
}

/* The first few of some names, each once. Zeroed, it is empty. */
struct names {
  const char *first[3];
  size_t count;
  bool has_more;
};

void names_add(struct names *names, const char *name);

/* "a, b, ...", short enough to leave room for the rest of a sentence. */
void say_names(char sentence[SENTENCE_SIZE], const struct names *names);

/* Attempts to connect that failed. */
struct failures {
  uint64_t by_reason[REASON_COUNT];
};

uint64_t failures_total(const struct failures *failures);

/* "31 attempts were refused: nothing listens there", by the commonest reason.
 * `where` follows "attempts". */
void say_failures(char sentence[SENTENCE_SIZE], const struct failures *failures,
                  const char *where);

#endif
