/* What can be shown of a row. */
#ifndef RDMA_CMSTAT_COLUMNS_H
#define RDMA_CMSTAT_COLUMNS_H

#include "row.h"
#include "views.h"

/* Room for a cell's text: a path and a little more. */
struct cell {
  char text[4200];
};

/* What must be read besides the IDs. */
enum { NEEDS_PORTS = 1, NEEDS_SESSIONS = 2, NEEDS_CGROUPS = 4, NEEDS_QPS = 8 };

struct column {
  const char *name; /* as in JSON; a heading is in upper case */
  const char *(*text)(const struct row *row, struct cell *cell);
  enum { TEXT, NUMBER, FLAG, LIST } type; /* a flag is "yes" or "no" */
  unsigned views;
  const char *help;
  unsigned needs;
  bool is_as_saved; /* for a saved row, its text comes from the file */
  int width;        /* where lines are printed as they come */
  /* If the order of its texts is not the one that people expect. */
  int (*compare)(const struct row *a, const struct row *b);
};

enum { MAX_COLUMNS = 56 };

extern const struct column columns[];
extern const size_t column_count;

typedef ARRAY(const struct column *) column_list;

/* NULL if there is none. */
const struct column *column_named(const char *name);

/* In upper case. Gives the cell's text. */
const char *column_heading(const struct column *column, struct cell *cell);

/* The text, perhaps in `cell`, or NULL if the row has none. */
const char *cell_text(const struct column *column, const struct row *row,
                      struct cell *cell);

/* 0 if the two rows have the same text there. */
int compare_cells(const struct column *column, const struct row *a,
                  const struct row *b);

const char *volume_state(const struct tracked_volume *volume);

/* By link, then by addresses. */
int compare_ids(const void *a_row, const void *b_row);

#endif
