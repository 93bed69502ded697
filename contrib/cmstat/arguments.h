/* The command line. */
#ifndef RDMA_CMSTAT_ARGUMENTS_H
#define RDMA_CMSTAT_ARGUMENTS_H

#include "order.h"

/* Texts are borrowed from argv. */
struct arguments {
  enum view view;
  struct settings settings;
  struct filter filter; /* with --health, it has only `host` */
  struct problem_filter problem_filter;
  ARRAY(struct given_filter {
    const struct key *key;
    const char *values;
  })
  given_filters;
  column_list columns;
  struct order grouping; /* empty unless rows are counted */
  struct order order;
  string_list operands; /* files to check or to read, names or addresses */
  const char *metrics_file;
  nanoseconds watch;       /* 0 to read once */
  nanoseconds health_time; /* 0 for one look */
  bool json;
  bool is_from_files;
  bool half_open;
  bool shows_paths; /* of each volume, on lines of their own */
  bool qps;
  bool no_headings;
};

/* Exits after --help or --version, and for a wrong call. */
void arguments_parse(struct arguments *arguments, int argc, char **argv);
void arguments_clear(struct arguments *arguments);

bool arguments_show(const struct arguments *arguments,
                    const struct column *column);

/* The NEEDS_ of all that is shown, sorted by or filtered by. */
unsigned arguments_needs(const struct arguments *arguments);

#endif
