/* collectd's callbacks. */
#include "dispatch.h"
#include "names.h"
#include "options.h"
#include "worker.h"

static struct settings settings;
static struct pipeline *pipeline;
static struct worker *worker;

static void log_line(enum log_level level, const char *line) {
  static const int priorities[] = {[LEVEL_INFO] = LOG_INFO,
                                   [LEVEL_WARNING] = LOG_WARNING,
                                   [LEVEL_ERROR] = LOG_ERR};
  plugin_log(priorities[level], PLUGIN_NAME " plugin: %s", line);
}

static void read_once(void *context) {
  cdtime_t time = cdtime();
  const struct report *report = pipeline_read(context);

  if (!report)
    return;
  dispatch_metrics(report->metrics, time);
  if (settings.notify)
    dispatch_notices(report->health, time);
}

static int on_config(oconfig_item_t *block) {
  int status = 0;
  for (int i = 0; i < block->children_num; i++) {
    struct error error;
    if (option_apply(&settings, &block->children[i], &error)) {
      log_line(LEVEL_ERROR, error.text);
      status = -1;
    }
  }
  return status;
}

/* Starts up here and always succeeds: collectd never reads a plugin whose init
 * failed, and backs off for up to a day from one whose reads do. */
static int on_read(void) {
  static c_complain_t cannot_start = C_COMPLAIN_INIT_STATIC;

  if (!pipeline)
    pipeline = pipeline_new(
        &settings, (struct pipeline_host){clock_now, log_line, name_subject});
  if (pipeline && !worker)
    worker = worker_start(read_once, pipeline);
  if (worker)
    worker_run(worker);
  else
    c_complain_once(LOG_ERR, &cannot_start,
                    PLUGIN_NAME " plugin: out of memory or threads; will try "
                                "to start at each read");
  return 0;
}

static int on_shutdown(void) {
  if (pipeline)
    pipeline_cancel(pipeline);
  if (worker && !worker_stop(worker)) {
    log_line(LEVEL_ERROR, "a read did not stop in time; leaving it");
    return 0;
  }
  pipeline_free(pipeline);
  settings_clear(&settings);
  worker = NULL;
  pipeline = NULL;
  return 0;
}

__attribute__((visibility("default"))) void module_register(void) {
  settings = settings_default();
  plugin_register_complex_config(PLUGIN_NAME, on_config);
  plugin_register_read(PLUGIN_NAME, on_read);
  plugin_register_shutdown(PLUGIN_NAME, on_shutdown);
}
