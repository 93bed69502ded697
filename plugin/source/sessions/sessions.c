/* Asks each consumer for its sessions. */
#include "rdma_cm/sessions.h"

#include "consumer.h"

#include "rdma_cm/text.h"

static const struct consumer *const consumers[] = {
    &nvme_consumer, &iser_consumer, &nfs_consumer, &srp_consumer};

struct sessions {
  struct records records[LENGTH(consumers)];
  struct session_reading reading;
  struct error fault;
};

struct sessions *sessions_new(void) {
  return calloc(1, sizeof(struct sessions));
}

void sessions_free(struct sessions *sessions) {
  if (!sessions)
    return;
  for (size_t i = 0; i < LENGTH(consumers); i++) {
    map_clear(&sessions->records[i].by_name);
    if (sessions->records[i].own)
      consumers[i]->free_own(sessions->records[i].own);
  }
  free(sessions->reading.storage.sessions.items);
  free(sessions);
}

struct record *records_get(struct records *records, const char *name) {
  return map_get(&records->by_name, name, strlen(name) + 1,
                 sizeof(struct record));
}

static int read_consumer(const struct consumer *consumer,
                         struct records *records,
                         struct session_reading *reading) {
  FOR_EACH_VALUE (struct record, record, &records->by_name)
    record->session.status = SESSION_UNREADABLE;

  int status = consumer->list(consumer, records);
  if (status == 0)
    map_sweep(&records->by_name);

  FOR_EACH_VALUE (struct record, record, &records->by_name) {
    /* A good listing has given a status to all that is still there. */
    record->is_described &=
        status != 0 || record->session.status != SESSION_UNREADABLE;
    if (!record->is_described)
      continue;
    record->session.module = consumer->module;
    record->session.name = map_key(record);
    record->session.target = record->target;
    if (!array_push(&reading->storage.sessions, &record->session))
      status = -ENOMEM;
  }
  return status;
}

const struct session_reading *sessions_read(struct sessions *sessions) {
  struct session_reading *reading = &sessions->reading;

  reading->storage.sessions.count = 0;
  reading->fault = NULL;
  for (size_t i = 0; i < LENGTH(consumers); i++) {
    int status = read_consumer(consumers[i], &sessions->records[i], reading);
    if (status && !reading->fault)
      reading->fault =
          error_with_cause(&sessions->fault, status, "cannot read %s sessions",
                           consumers[i]->title);
  }
  return reading;
}
