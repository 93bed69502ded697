/* What the state file holds of the model. */
#include "tracker.h"

#define RECORD struct link_record
static const struct field link_fields[] = {
    FIELD("name", TEXT, link.name),
    FIELD("device", NUMBER, link.device_identity),
    FIELD("port", NUMBER, link.number),
    FIELD("gone", FLAG, link.is_gone),
    FIELD("down", FLAG, link.is_down),
    FIELD("other_clients", FLAG, link.has_other_clients),
    FIELD("absent_since", NUMBER, absence.since),
    FIELD("generation", NUMBER, generation),
    FIELD("index", NUMBER, index),
    FIELD("netns", TEXT, netns),
    FIELD("resets", NUMBER, resets),
    FIELD("had_connections", FLAG, had_connections),
    FIELD("has_been_active", FLAG, has_been_active),
    FIELD("held_ids", FLAG, held_ids),
    {0},
};

const struct schema link_schema = {
    .name = "links", .record_size = sizeof(RECORD), link_fields};

static const char *const presence_names[PRESENCE_COUNT] = {"listed", "leaving",
                                                           "lost", "ended"};

static const char *const removal_names[REMOVAL_COUNT] = {"", "given_up",
                                                         "asked_for"};

#undef RECORD
#define RECORD struct session_record
static const struct field session_fields[] = {
    FIELD("name", TEXT, name),
    FIELD("module", TEXT, module),
    FIELD("target", TEXT, target),
    FIELD("route_key", NUMBER, route_key),
    FIELD("name_key", NUMBER, name_key),
    FIELD("address", ADDRESS, tracked.session.remote.address),
    FIELD("address_port", NUMBER, tracked.session.remote.port),
    FIELD("family", NUMBER, tracked.session.remote.family),
    FIELD("given_family", NUMBER, given_family),
    FIELD("bound_to", ADDRESS, bound_to),
    FIELD("device_name", TEXT, tracked.session.device),
    FIELD("device", NUMBER, device_identity),
    FIELD("device_resets", NUMBER, device_resets),
    FIELD("port", NUMBER, tracked.session.port),
    FIELD("removed_by_kernel", FLAG, tracked.session.is_removed_by_kernel),
    FIELD("discovery", FLAG, tracked.session.is_discovery),
    WORD_FIELD("presence", presence, presence_names),
    WORD_FIELD("removal", removal, removal_names),
    FIELD("came_at", NUMBER, came_at),
    FIELD("let_go", FLAG, tracked.is_let_go),
    FIELD("configured", FLAG, is_configured),
    FIELD("unusable_since", NUMBER, tracked.unusable_since),
    FIELD("down", FLAG, tracked.is_down),
    FIELD("down_since", NUMBER, outage.began_at),
    FIELD("lost", FLAG, tracked.is_lost),
    FIELD("absent_since", NUMBER, absence.since),
    WORD_FIELD("cause", tracked.cause, cause_names),
    FIELD("identity", NUMBER, version_1.identity),
    FIELD("volumes", LIST, version_1.volumes),
    FIELD("volumes_absent_since", NUMBER, version_1.volumes_absent_since),
    {0},
};

static void release_session(void *record) {
  free(((RECORD *)record)->tracked.volumes.items);
}

const struct schema session_schema = {.name = "sessions",
                                      .record_size = sizeof(RECORD),
                                      session_fields,
                                      .release = release_session};

#undef RECORD
#define RECORD struct path_record
static const struct field path_fields[] = {
    FIELD("volume", NUMBER, volume),
    FIELD("session", NUMBER, session),
    FIELD("absent_since", NUMBER, absence.since),
    {0},
};

const struct schema path_schema = {
    .name = "paths", .record_size = sizeof(RECORD), path_fields};

static const char *const use_names[USE_COUNT] = {"", "open", "mounted"};
static const char *const io_names[] = {"", "", "", "stalled", "failing"};
static const char *const damage_names[DAMAGE_COUNT] = {
    "", "unknown", "gave_up", "stale", "denied", "disk_gone"};

#undef RECORD
#define RECORD struct volume_record
static const struct field volume_fields[] = {
    FIELD("name", TEXT, name),
    FIELD("target", TEXT, target),
    FIELD("wwid", NUMBER, wwid),
    FIELD("module", TEXT, module),
    FIELD("address", ADDRESS, tracked.last_session.remote.address),
    FIELD("family", NUMBER, tracked.last_session.remote.family),
    WORD_FIELD("use", use, use_names),
    FIELD("in_use", FLAG, tracked.is_in_use),
    WORD_FIELD("damage", tracked.usage.damage, damage_names),
    FIELD("damaged_mount", TEXT, damaged_mount),
    WORD_FIELD("io", bad_io.state, io_names),
    FIELD("waiting_since", NUMBER, bad_io.waiting_since),
    FIELD("stopped_since", NUMBER, tracked.stopped_since),
    FIELD("unseen_user", FLAG, has_an_unseen_user),
    FIELD("spare", FLAG, is_spare),
    FIELD("unproven", FLAG, is_unproven),
    {0},
};

static void release_volume(void *record) {
  struct tracked_volume *volume = &((RECORD *)record)->tracked;

  free(volume->paths.items);
  strings_clear(&volume->names);
  strings_clear(&volume->usage.mounts);
  strings_clear(&volume->usage.layers);
}

const struct schema volume_schema = {.name = "volumes",
                                     .record_size = sizeof(RECORD),
                                     volume_fields,
                                     .release = release_volume};

#undef RECORD
#define RECORD struct entry_record
static const struct field entry_fields[] = {
    FIELD("module", TEXT, module),
    FIELD("target", TEXT, target),
    FIELD("address", ADDRESS, tracked.session.remote.address),
    FIELD("address_port", NUMBER, tracked.session.remote.port),
    FIELD("family", NUMBER, tracked.session.remote.family),
    FIELD("well", FLAG, was_well),
    {0},
};

/* Only this tells, after a reboot, that a line of fstab leads over RDMA. */
const struct schema entry_schema = {.name = "configured",
                                    .record_size = sizeof(RECORD),
                                    entry_fields,
                                    .outlasts_reboot = true};

static void upgrade_path(struct tracker *tracker,
                         const struct session_record *session,
                         const char *name) {
  struct volume_record *volume =
      table_get(&tracker->volumes, key_of_name(session->target, name));
  struct path_record *path = volume ? path_get(tracker, volume, session) : NULL;

  if (!path)
    return;
  snprintf(volume->name, sizeof volume->name, "%s", name);
  memcpy(volume->target, session->target, sizeof volume->target);
  memcpy(volume->module, session->module, sizeof volume->module);
  path->absence.since = session->version_1.volumes_absent_since;
}

/* In version 1 a session had a key beside its identity, and held the names of
 * its volumes. */
static void upgrade_session(struct tracker *tracker,
                            struct session_record *old) {
  struct session given = {old->module, old->name, old->target,
                          .local.address = old->bound_to};
  struct session_record *record =
      table_get(&tracker->sessions, old->version_1.identity);

  if (record && record != old) {
    *record = *old;
    record->tracked.identity = old->version_1.identity;
    if (record->given_family != FAMILY_NONE)
      given.remote = record->tracked.session.remote;
    record->route_key = route_key_of(&given);
    record->name_key = hash_text(record->route_key, record->name);
    if (record->tracked.is_lost)
      record->presence = PRESENCE_LOST;
    FOR_EACH (name, &old->version_1.volumes)
      upgrade_path(tracker, record, *name);
    memset(&record->version_1, 0, sizeof record->version_1);
  }
  table_remove(&tracker->sessions, old);
}

void tracker_resume(struct tracker *tracker, const struct restoration *from) {
  FOR_EACH_RECORD (struct session_record, record, &tracker->sessions)
    if (record->version_1.identity)
      upgrade_session(tracker, record);

  FOR_EACH_RECORD (struct link_record, record, &tracker->links)
    record->absence.seen_at = from->written_at;
  FOR_EACH_RECORD (struct path_record, record, &tracker->paths)
    record->absence.seen_at = from->written_at;
  /* One look cannot tell whether a stall has ended, and nobody else will. */
  FOR_EACH_RECORD (struct volume_record, record, &tracker->volumes)
    if (!tracker->settings->channel && !from->has_watcher)
      record->bad_io = (struct volume_io){0};
  FOR_EACH_RECORD (struct entry_record, record, &tracker->entries) {
    record->absence.seen_at = from->has_rebooted ? 0 : from->written_at;
    record->was_well &= !from->has_rebooted;
  }
  FOR_EACH_RECORD (struct session_record, record, &tracker->sessions) {
    record->absence.seen_at = from->written_at;
    record->is_restored = record->was_joined = true;
    record->seen_down_at = record->tracked.is_down ? from->written_at : 0;
  }
}
