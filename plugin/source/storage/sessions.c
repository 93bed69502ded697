/* Asks each consumer for its sessions. */
#include "sessions.h"

#include "configured/configured.h"
#include "mounts.h"
#include "target_ports.h"
#include "volumes.h"

#include "base/text.h"

#include <net/if.h>
#include <stdio.h>

static const struct consumer *const consumers[] = {
    &nvme_consumer, &iser_consumer, &nfs_consumer, &srp_consumer,
    &rds_consumer};

struct sessions {
  struct records records[LENGTH(consumers)];
  struct mount_table mount_table;
  struct hidden_mounts hidden_mounts;
  struct volumes volumes;
  struct io io;
  struct map subsystems;
  struct map configuration_files;
  struct session_reading reading;
  struct error fault;
};

struct sessions *sessions_new(void) {
  return calloc(1, sizeof(struct sessions));
}

static void drop(struct records *records, struct record *record) {
  free(record->disks.items);
  map_remove(&records->by_name, record);
}

void sessions_free(struct sessions *sessions) {
  if (!sessions)
    return;
  for (size_t i = 0; i < LENGTH(consumers); i++) {
    FOR_EACH_VALUE (struct record, record, &sessions->records[i].by_name)
      drop(&sessions->records[i], record);
    if (sessions->records[i].own)
      consumers[i]->free_own(sessions->records[i].own);
  }
  volumes_clear(&sessions->volumes);
  io_clear(&sessions->io);
  mount_table_clear(&sessions->mount_table);
  hidden_mounts_clear(&sessions->hidden_mounts);
  map_clear(&sessions->subsystems);
  configured_clear(&sessions->configuration_files, &sessions->reading.storage);
  free(sessions->reading.storage.sessions.items);
  free(sessions->reading.storage.volumes.items);
  free(sessions->reading.storage.other_volumes.items);
  free(sessions->reading.storage.orphans.items);
  free(sessions->reading.storage.target_ports.items);
  free(sessions);
}

struct record *records_get(struct records *records, const char *key,
                           size_t key_size) {
  struct record *record =
      map_get(&records->by_name, key, key_size, sizeof *record);
  if (record)
    record->is_listed = true;
  return record;
}

void session_set_remote(struct session *session, const char *address,
                        uint16_t port) {
  const char *zone = strchrnul(address, '%');
  char *end;

  session->remote = endpoint_from_text(address);
  session->remote.port = port;
  zone += *zone == '%';
  unsigned index = (unsigned)strtoul(zone, &end, 10);
  if (*end || index == 0 || !if_indextoname(index, session->zone))
    snprintf(session->zone, sizeof session->zone, "%s", zone);
}

static void publish(struct sessions *sessions, const struct consumer *consumer,
                    struct record *record) {
  record->session.module = consumer->module;
  record->session.name = map_key(record);
  record->session.target = record->target;
  if (!record->other_transport[0])
    array_push(&sessions->reading.storage.sessions, &record->session);
  volumes_add(&sessions->volumes, record);
}

static int read_consumer(struct sessions *sessions,
                         const struct consumer *consumer,
                         struct records *records) {
  FOR_EACH_VALUE (struct record, record, &records->by_name) {
    record->session.status = SESSION_UNREADABLE;
    record->is_listed = false;
  }

  records->mount_table = &sessions->mount_table;
  records->io = &sessions->io;
  int status = consumer->list(consumer, records);
  FOR_EACH_VALUE (struct record, record, &records->by_name) {
    if (status == 0 && !record->is_listed)
      drop(records, record);
    else if (record->is_described)
      publish(sessions, consumer, record);
  }
  return status;
}

static void note_fault(struct sessions *sessions, int status, const char *whose,
                       const char *what) {
  if (status && !sessions->reading.fault)
    sessions->reading.fault = error_with_cause(
        &sessions->fault, status, "cannot read %s %s", whose, what);
}

static void read_mounts(struct sessions *sessions, nanoseconds now) {
  struct mount_table *table = &sessions->mount_table;
  struct hidden_mounts *hidden = &sessions->hidden_mounts;

  note_fault(sessions, mount_table_update(table), "the", "table of mounts");
  note_fault(sessions, volumes_begin(&sessions->volumes, table, hidden), "the",
             "block devices");
  note_fault(sessions, mounts_expect(hidden, table), "NFS", "mounts");
  note_fault(sessions, hidden_mounts_update(hidden, table, now), "containers'",
             "mounts");
}

const struct session_reading *sessions_read(struct sessions *sessions,
                                            nanoseconds now) {
  struct storage *storage = &sessions->reading.storage;

  storage->sessions.count = 0;
  sessions->reading.fault = NULL;
  sessions->io.now = now;
  read_mounts(sessions, now);
  for (size_t i = 0; i < LENGTH(consumers); i++)
    note_fault(sessions,
               read_consumer(sessions, consumers[i], &sessions->records[i]),
               consumers[i]->title, "sessions");
  note_fault(sessions,
             volumes_follow(&sessions->volumes, &sessions->mount_table,
                            !sessions->reading.fault),
             "the", "volumes");
  storage->may_be_short = sessions->reading.fault;
  io_follow(&sessions->io, &sessions->volumes.by_name, storage);
  volumes_publish(&sessions->volumes, storage);
  note_fault(sessions, target_ports_read(&sessions->subsystems, storage),
             "the targets'", "ports");
  configured_read(&sessions->configuration_files, &sessions->mount_table,
                  storage);
  return &sessions->reading;
}
