/* The command line. */
#ifndef RDMA_CMSTAT_ARGUMENTS_H
#define RDMA_CMSTAT_ARGUMENTS_H

#include "columns.h"

enum { EXIT_USAGE = 2 };

typedef ARRAY(char *) word_list; /* borrowed from argv */

/* The values of some are kept for hints. */
struct wanted {
  struct filter filter;
  word_list devices;
  word_list services;
  word_list ports;
};

struct arguments {
  struct wanted wanted;
  ARRAY(enum column) columns;
  word_list rules_files;
  word_list files_to_check;
  nanoseconds watch; /* 0 to list once */
  bool json;
  bool summary;
  bool qps;
  bool explain;
  bool no_headings;
  bool no_builtin_rules;
};

/* Exits after --help or --version, and with EXIT_USAGE for a wrong call. */
void arguments_parse(struct arguments *arguments, int argc, char **argv);
void arguments_clear(struct arguments *arguments);

bool arguments_show(const struct arguments *arguments, enum column column);

#endif
