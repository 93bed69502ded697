#include "print.h"

#include "messages.h"

#include <libsmartcols.h>
#include <locale.h>
#include <string.h>

static void check(int status) {
  if (status)
    die(EXIT_FAILURE, "cannot print the table: %s", strerror(-status));
}

static struct libscols_table *new_table(const char *name,
                                        const struct arguments *arguments) {
  struct libscols_table *table = allocated(scols_new_table());
  check(scols_table_set_name(table, name));
  check(scols_table_enable_json(table, arguments->json));
  check(scols_table_enable_noheadings(table, arguments->no_headings));
  /* A narrow terminal wraps lines, and never cuts an address or a name. */
  check(scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER));
  return table;
}

static void add_column(struct libscols_table *table,
                       const struct column_info *info) {
  struct libscols_column *column = allocated(scols_table_new_column(
      table, info->name, 0, info->is_number ? SCOLS_FL_RIGHT : 0));
  check(scols_column_set_json_type(
      column, info->is_number ? SCOLS_JSON_NUMBER : SCOLS_JSON_STRING));
}

/* libsmartcols escapes all that is unprintable in a table, but in JSON only
 * ASCII's control characters. */
static void set_cell(struct libscols_line *line, size_t index, const char *text,
                     bool json) {
  char escaped[4 * CELL_SIZE];

  if (json && text)
    text_escape(escaped, sizeof escaped, text, TEXT_KEEP_ASCII_CONTROLS);
  if (text || !json)
    check(scols_line_set_data(line, index, json ? escaped : text ? text : "-"));
}

/* The user's locale holds only here, so that globs match as in the plugin. */
static void finish(struct libscols_table *table) {
  setlocale(LC_CTYPE, "");
  /* Some versions print nothing at all for a table without lines. */
  if (scols_table_is_empty(table) && scols_table_is_json(table))
    printf("{\"%s\": []}\n", scols_table_get_name(table));
  else
    check(scols_print_table(table));
  setlocale(LC_CTYPE, "C");
  scols_unref_table(table);
}

void print_rows(const row_list *rows, const struct arguments *arguments,
                nanoseconds now) {
  struct libscols_table *table = new_table("ids", arguments);
  char buffer[CELL_SIZE];

  for (size_t i = 0; i < arguments->columns.count; i++)
    add_column(table, &columns[arguments->columns.items[i]]);
  for (size_t i = 0; i < rows->count; i++) {
    struct libscols_line *line = allocated(scols_table_new_line(table, NULL));
    for (size_t j = 0; j < arguments->columns.count; j++)
      set_cell(
          line, j,
          cell_text(arguments->columns.items[j], &rows->items[i], now, buffer),
          arguments->json);
  }
  finish(table);
}

static int by_service_and_state(const void *a_row, const void *b_row) {
  const struct candidate *a = &((const struct row *)a_row)->facts;
  const struct candidate *b = &((const struct row *)b_row)->facts;
  int order = strcmp(a->service, b->service);
  return order ? order : a->id.state - b->id.state;
}

void print_summary(row_list *rows, const struct arguments *arguments) {
  static const enum column keys[] = {COLUMN_SERVICE, COLUMN_STATE};
  struct libscols_table *table = new_table("summary", arguments);
  char buffer[CELL_SIZE];

  for (size_t i = 0; i < LENGTH(keys); i++)
    add_column(table, &columns[keys[i]]);
  add_column(table, &(struct column_info){"COUNT", .is_number = true});

  array_sort(rows, by_service_and_state);
  for (size_t first = 0, end = 0; first < rows->count; first = end) {
    const struct row *row = &rows->items[first];
    while (end < rows->count &&
           by_service_and_state(row, &rows->items[end]) == 0)
      end++;

    struct libscols_line *line = allocated(scols_table_new_line(table, NULL));
    for (size_t i = 0; i < LENGTH(keys); i++)
      set_cell(line, i, cell_text(keys[i], row, 0, buffer), arguments->json);
    snprintf(buffer, sizeof buffer, "%zu", end - first);
    set_cell(line, LENGTH(keys), buffer, arguments->json);
  }
  finish(table);
}
