/* What every part of the command uses. */
#ifndef RDMA_CMSTAT_COMMAND_H
#define RDMA_CMSTAT_COMMAND_H

#include "base/clock.h"
#include "rdma_cm/rules.h"

/* The things that the command can show. */

enum view {
  VIEW_IDS,
  VIEW_SESSIONS,
  VIEW_VOLUMES,
  VIEW_VERBS,
  VIEW_PING,
  VIEW_EVENTS,
  VIEW_HEALTH,
  VIEW_REPORT,
  VIEW_METRICS,
  VIEW_CHECK,
  VIEW_FORGET,
  VIEW_OK_TO_STOP,
  VIEW_MUTE,
  VIEW_UNMUTE,
  VIEW_HISTORY,
  VIEW_COUNT
};

/* For sets of views. */
enum {
  IDS = 1 << VIEW_IDS,
  SESSIONS = 1 << VIEW_SESSIONS,
  VOLUMES = 1 << VIEW_VOLUMES,
  VERBS = 1 << VIEW_VERBS,
  PING = 1 << VIEW_PING,
  EVENTS = 1 << VIEW_EVENTS,
  HEALTH = 1 << VIEW_HEALTH,
  REPORT = 1 << VIEW_REPORT,
  METRICS = 1 << VIEW_METRICS,
  CHECK = 1 << VIEW_CHECK,
  FORGET = 1 << VIEW_FORGET,
  OK_TO_STOP = 1 << VIEW_OK_TO_STOP,
  MUTE = 1 << VIEW_MUTE,
  UNMUTE = 1 << VIEW_UNMUTE,
  HISTORY = 1 << VIEW_HISTORY,
  PROBLEMS = HEALTH | MUTE | UNMUTE |
             HISTORY,               /* their filters are those of problems */
  SAVED = IDS | SESSIONS | VOLUMES, /* the rows of a report */
  LISTINGS = SAVED | VERBS,
  ROWS = LISTINGS | PING | EVENTS,
  ANY_VIEW = (1 << VIEW_COUNT) - 1
};

struct arguments;

/* Lists are separated by commas. */
extern const struct view_info {
  const char *title;                       /* in a message */
  int (*run)(struct arguments *arguments); /* gives the exit status */
  const char *json_key;
  const char *table_columns;
  const char *json_columns;
  const char *total_columns;  /* follow COUNT when rows are grouped */
  const char *absent_filters; /* keys whose facts its rows never have */
} views[VIEW_COUNT];

/* Messages and failures. Each is one line, safe for a terminal. */

enum { EXIT_USAGE = 2 };

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(int status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* To stdout, with no newline. */
void print_safely(const char *format, ...)
    __attribute__((format(printf, 1, 2)));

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

/* Waiting for a time, and telling it. */

enum { TIME_TEXT_SIZE = 64 };

void sleep_until(nanoseconds time);

/* A time of clock_now(), as nanoseconds since 1970. */
nanoseconds wall_time(nanoseconds time);

/* In RFC 3339's form, in the local zone. Gives `out`. */
const char *time_text(nanoseconds time, char out[TIME_TEXT_SIZE]);

/* Likewise, to the second, for a time in seconds since 1970. */
const char *local_time_text(int64_t time, char out[TIME_TEXT_SIZE]);

/* Of a time as the command writes it, in seconds since 1970. 0 if `text` is
 * NULL or not a time. */
int64_t parse_time(const char *text);

#endif
