#include "print.h"

#include "json.h"
#include "messages.h"
#include "times.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <locale.h>
#include <sys/utsname.h>

static void check(int status) {
  if (status)
    die(EXIT_FAILURE, "cannot print the table: %s", strerror(-status));
}

static void print_table(const row_list *rows,
                        const struct arguments *arguments) {
  struct libscols_table *table = allocated(scols_new_table());
  struct cell cell;

  check(scols_table_enable_noheadings(table, arguments->no_headings));
  /* A narrow terminal wraps lines, and never cuts an address or a name. */
  check(scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER));
  FOR_EACH (column, &arguments->columns)
    allocated(
        scols_table_new_column(table, column_heading(*column, &cell), 0,
                               (*column)->type == NUMBER ? SCOLS_FL_RIGHT : 0));
  FOR_EACH (row, rows) {
    struct libscols_line *line = allocated(scols_table_new_line(table, NULL));
    for (size_t i = 0; i < arguments->columns.count; i++) {
      const char *text = cell_text(arguments->columns.items[i], row, &cell);
      check(scols_line_set_data(line, i, text ? text : "-"));
    }
  }
  /* The user's locale holds only here, so that globs match as in the plugin. */
  setlocale(LC_CTYPE, "");
  check(scols_print_table(table));
  setlocale(LC_CTYPE, "C");
  scols_unref_table(table);
}

static void write_row(struct json *json, const struct row *row,
                      const column_list *shown) {
  struct cell cell;

  json_open(json, NULL, '{');
  FOR_EACH (each, shown) {
    const struct column *column = *each;
    const char *text = cell_text(column, row, &cell);
    if (text && column->type == FLAG)
      text = strcmp(text, "yes") == 0 ? "true" : "false";
    if (column->type == TEXT)
      json_string(json, column->name, text);
    else
      json_literal(json, column->name, text);
  }
  json_close(json, '}');
}

static void write_port(struct json *json, const struct port *port) {
  bool is_known = port->state == KNOWN;
  char number[16];

  snprintf(number, sizeof number, "%" PRIu32, port->number);
  json_open(json, NULL, '{');
  json_literal(json, "port", number);
  json_string(json, "state",
              is_known && port->info.state < PORT_STATE_UNKNOWN
                  ? port_state_names[port->info.state]
                  : NULL);
  json_string(json, "netdev",
              is_known && port->info.netdev[0] ? port->info.netdev : NULL);
  json_close(json, '}');
}

static void write_device(struct json *json, const struct device *device) {
  enum transport transport = device->info.transport;

  json_open(json, NULL, '{');
  json_string(json, "name", device->info.name);
  json_string(json, "netns", device->netns);
  json_string(json, "transport",
              transport == TRANSPORT_UNKNOWN ? NULL
                                             : transport_names[transport]);
  json_literal(json, "read",
               device->reading == READING_FRESH ? "true" : "false");
  json_open(json, "ports", '[');
  FOR_EACH (port, &device->ports)
    if (port->state != NOT_THERE)
      write_port(json, port);
  json_close(json, ']');
  json_close(json, '}');
}

static void print_json(const row_list *rows, const struct snapshot *snapshot,
                       const struct arguments *arguments) {
  struct json json = {0};
  struct utsname host = {0};
  char time[TIME_TEXT_SIZE];

  uname(&host);
  json_open(&json, NULL, '{');
  json_string(&json, "host", host.nodename);
  json_string(&json, "time", time_text(snapshot->reading.time, time));
  json_string(&json, "kernel", host.release);
  json_string(&json, "version", PACKAGE_VERSION);
  json_open(&json, "devices", '[');
  for (size_t i = 0; i < snapshot->reading.device_count; i++)
    if (snapshot->reading.devices[i]->reading != READING_GONE)
      write_device(&json, snapshot->reading.devices[i]);
  json_close(&json, ']');

  json_open(&json,
            arguments->grouping.count ? "summary"
                                      : views[arguments->view].json_key,
            '[');
  FOR_EACH (row, rows)
    write_row(&json, row, &arguments->columns);
  json_close(&json, ']');
  json_close(&json, '}');
}

void print_listing(const row_list *rows, const struct snapshot *snapshot,
                   const struct arguments *arguments) {
  char time[TIME_TEXT_SIZE];

  if (arguments->json) {
    print_json(rows, snapshot, arguments);
    return;
  }
  if (arguments->watch && !arguments->no_headings)
    puts(time_text(snapshot->reading.time, time));
  print_table(rows, arguments);
}

/* The heading, if `row` is NULL. */
static void print_padded(const struct row *row, const column_list *shown) {
  struct cell cell;
  char safe[4 * sizeof cell.text];

  for (size_t i = 0; i < shown->count; i++) {
    const struct column *column = shown->items[i];
    const char *text =
        row ? cell_text(column, row, &cell) : column_heading(column, &cell);
    int name_width = (int)strlen(column->name);
    int width = column->width > name_width ? column->width : name_width;
    bool is_last = i + 1 == shown->count;

    text_escape(safe, sizeof safe, text ? text : "-", TEXT_ESCAPE_CONTROLS);
    if (column->type != NUMBER)
      width = is_last ? 0 : -width;
    printf("%*s%c", width, safe, is_last ? '\n' : ' ');
  }
}

void print_stream_heading(const struct arguments *arguments) {
  if (!arguments->json && !arguments->no_headings)
    print_padded(NULL, &arguments->columns);
}

void print_stream_row(const struct row *row,
                      const struct arguments *arguments) {
  if (arguments->json)
    write_row(&(struct json){.is_one_line = true}, row, &arguments->columns);
  else
    print_padded(row, &arguments->columns);
}
