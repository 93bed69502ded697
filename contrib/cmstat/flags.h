/* The flags: for the parser and for --help. */
#ifndef RDMA_CMSTAT_FLAGS_H
#define RDMA_CMSTAT_FLAGS_H

#include "rdma_cm/filter.h"

#include <limits.h>

/* Codes of those without a letter. */
enum {
  FLAG_VIEW = UCHAR_MAX + 1,    /* plus an enum view */
  FLAG_FILTER = FLAG_VIEW + 16, /* plus a key's index */
  FLAG_GROUP_BY = FLAG_FILTER + MAX_KEYS,
  FLAG_SORT,
  FLAG_TO,
  FLAG_SET,
  FLAG_NO_BUILTIN_RULES,
  FLAG_STUCK,
  FLAG_FROM,
  FLAG_HALF_OPEN,
  FLAG_PEER,
  FLAG_PROBLEM_FILTER /* and the next */
};

struct flag {
  const char *name;
  int code;
  const char *value; /* in brackets if it may be left out */
  unsigned views;    /* that it applies to */
  char other_letter; /* as ss and rdma have it */
  const char *help;
};

/* The next flag, with its value in optarg, or NULL after the last. A wrong one
 * gives a flag with the code '?', and an error. */
const struct flag *next_flag(int argc, char **argv, struct error *error);

/* Makes next_flag start again. */
void rewind_flags(void);

void print_help(void);

#endif
