/* All the steps as one read: the plugin, apart from collectd. */
#ifndef RDMA_CM_MONITOR_H
#define RDMA_CM_MONITOR_H

#include "rdma_cm/tally.h"

struct settings {
  string_list rules_files;
  bool builtin_rules;
  struct selection devices;
  nanoseconds stuck_after;
  struct tally_options tally;
};

struct settings settings_default(void);
void settings_clear(struct settings *settings);

/* Appends a copy. Gives 0 or -1. */
int settings_add_string(string_list *list, const char *text,
                        struct error *error);
int settings_set_cgroup_name(regex_t **cgroup_name, const char *pattern,
                             struct error *error);

enum severity { SEVERITY_INFO, SEVERITY_ERROR };

struct monitor_host {
  nanoseconds (*now)(void);
  void (*log)(enum severity severity, const char *line);
};

struct monitor;

/* Borrows `settings` for life. */
struct monitor *monitor_new(const struct settings *settings,
                            struct monitor_host host);
void monitor_free(struct monitor *monitor);

/* Failures are counted in the values, and logged when they begin. */
void monitor_read(struct monitor *monitor, const struct value_sink *sink);

/* From any thread: ends this read and later ones early, with nothing sent. */
void monitor_cancel(struct monitor *monitor);

#endif
