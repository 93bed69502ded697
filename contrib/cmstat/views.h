/* The things that the command can show. */
#ifndef RDMA_CMSTAT_VIEWS_H
#define RDMA_CMSTAT_VIEWS_H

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

int run_listing(struct arguments *arguments);
int run_events(struct arguments *arguments);
int run_health(struct arguments *arguments);
int run_ping(struct arguments *arguments);
int run_report(struct arguments *arguments);
int run_metrics(struct arguments *arguments);
int run_forget(struct arguments *arguments);
int run_check(struct arguments *arguments);

#endif
