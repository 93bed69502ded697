/* collectd's callbacks. */
#include "options.h"
#include "worker.h"

static struct settings settings;
static struct monitor *monitor;
static struct worker *worker;

static void log_line(enum severity severity, const char *line) {
  plugin_log(severity == SEVERITY_ERROR ? LOG_ERR : LOG_INFO,
             PLUGIN_NAME " plugin: %s", line);
}

static void copy_name(char out[DATA_MAX_NAME_LEN], const char *name) {
  size_t length = strnlen(name, DATA_MAX_NAME_LEN - 1);
  memcpy(out, name, length);
  out[length] = '\0';
}

static void dispatch(const struct value *value, void *time) {
  value_t number = {.gauge = value->gauge};
  value_list_t list = {.values = &number,
                       .values_len = 1,
                       .time = *(const cdtime_t *)time,
                       .plugin = PLUGIN_NAME};

  if (value->is_counter)
    number.derive = (derive_t)value->counter;
  copy_name(list.plugin_instance, value->subject);
  copy_name(list.type, value->type);
  copy_name(list.type_instance, value->instance);
  plugin_dispatch_values(&list);
}

static void read_once(void *context) {
  cdtime_t time = cdtime();
  monitor_read(context, &(struct value_sink){dispatch, &time});
}

static int on_config(oconfig_item_t *block) {
  int status = 0;
  for (int i = 0; i < block->children_num; i++) {
    struct error error;
    if (option_apply(&settings, &block->children[i], &error)) {
      log_line(SEVERITY_ERROR, error.text);
      status = -1;
    }
  }
  return status;
}

/* Starts up here and always succeeds: collectd never reads a plugin whose init
 * failed, and backs off for up to a day from one whose reads do. */
static int on_read(void) {
  static c_complain_t cannot_start = C_COMPLAIN_INIT_STATIC;

  if (!monitor)
    monitor =
        monitor_new(&settings, (struct monitor_host){clock_now, log_line});
  if (monitor && !worker)
    worker = worker_start(read_once, monitor);
  if (worker)
    worker_run(worker);
  else
    c_complain_once(LOG_ERR, &cannot_start,
                    PLUGIN_NAME " plugin: out of memory or threads; will try "
                                "to start at each read");
  return 0;
}

static int on_shutdown(void) {
  if (monitor)
    monitor_cancel(monitor);
  if (worker && !worker_stop(worker)) {
    log_line(SEVERITY_ERROR, "a read did not stop in time; leaving it");
    return 0;
  }
  monitor_free(monitor);
  settings_clear(&settings);
  worker = NULL;
  monitor = NULL;
  return 0;
}

__attribute__((visibility("default"))) void module_register(void) {
  settings = settings_default();
  plugin_register_complex_config(PLUGIN_NAME, on_config);
  plugin_register_read(PLUGIN_NAME, on_read);
  plugin_register_shutdown(PLUGIN_NAME, on_shutdown);
}
