#include "worker.h"

#include "daemon.h"

#include <pthread.h>

enum { RUN_WAIT_SECONDS = 1, STOP_WAIT_SECONDS = 2 };

struct worker {
  void (*job)(void *context);
  void *context;
  pthread_t thread;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  bool busy;
  bool stopping;
};

static void *work(void *argument) {
  struct worker *worker = argument;

  pthread_mutex_lock(&worker->lock);
  while (worker->busy || !worker->stopping) {
    if (!worker->busy) {
      pthread_cond_wait(&worker->changed, &worker->lock);
      continue;
    }
    pthread_mutex_unlock(&worker->lock);
    worker->job(worker->context);
    pthread_mutex_lock(&worker->lock);
    worker->busy = false;
    pthread_cond_broadcast(&worker->changed);
  }
  pthread_mutex_unlock(&worker->lock);
  return NULL;
}

static void worker_free(struct worker *worker) {
  pthread_cond_destroy(&worker->changed);
  pthread_mutex_destroy(&worker->lock);
  free(worker);
}

struct worker *worker_start(void (*job)(void *context), void *context) {
  struct worker *worker = calloc(1, sizeof *worker);
  pthread_condattr_t monotonic;

  if (!worker)
    return NULL;
  worker->job = job;
  worker->context = context;
  pthread_mutex_init(&worker->lock, NULL);
  pthread_condattr_init(&monotonic);
  pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
  pthread_cond_init(&worker->changed, &monotonic);
  pthread_condattr_destroy(&monotonic);

  /* This passes on the plugin's context, which holds its interval. */
#ifdef THREAD_CREATE_TAKES_ATTRIBUTES
  int status =
      plugin_thread_create(&worker->thread, NULL, work, worker, PLUGIN_NAME);
#else
  int status = plugin_thread_create(&worker->thread, work, worker, PLUGIN_NAME);
#endif
  if (status == 0)
    return worker;
  worker_free(worker);
  errno = status;
  return NULL;
}

/* Wakes the thread, and waits for its job. Takes the lock held; releases it. */
static bool wake_and_wait(struct worker *worker, time_t seconds) {
  struct timespec deadline;
  int status = 0;

  pthread_cond_broadcast(&worker->changed);
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline.tv_sec += seconds;
  while (worker->busy && status == 0)
    status = pthread_cond_timedwait(&worker->changed, &worker->lock, &deadline);
  bool is_idle = !worker->busy;
  pthread_mutex_unlock(&worker->lock);
  return is_idle;
}

void worker_run(struct worker *worker) {
  pthread_mutex_lock(&worker->lock);
  time_t seconds = worker->busy ? 0 : RUN_WAIT_SECONDS;
  worker->busy = true;
  wake_and_wait(worker, seconds);
}

bool worker_stop(struct worker *worker) {
  pthread_mutex_lock(&worker->lock);
  worker->stopping = true;
  if (!wake_and_wait(worker, STOP_WAIT_SECONDS))
    return false;
  pthread_join(worker->thread, NULL);
  worker_free(worker);
  return true;
}
