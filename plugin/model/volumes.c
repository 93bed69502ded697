/* Which volumes are there, and what uses them. */
#include "tracker.h"

static uint64_t wwid_of(const struct volume *source) {
  return source->wwid ? hash_text(0, source->wwid)
                      : key_of_name(source->target, source->name);
}

static struct volume_record *find_known(const struct tracker *tracker,
                                        const struct volume *source) {
  struct volume_record *record =
      index_find(&tracker->volumes_by_wwid, wwid_of(source));

  if (record)
    return record->source ? NULL : record;
  record =
      table_find(&tracker->volumes, key_of_name(source->target, source->name));
  return record && !record->wwid && !record->source ? record : NULL;
}

/* A map with no path left may not tell its WWID. Nor is that known of a volume
 * that was absent when it was first heard of. */
static struct volume_record *find_likely(const struct tracker *tracker,
                                         const struct volume *source) {
  FOR_EACH_RECORD (struct volume_record, record, &tracker->volumes)
    if (!record->source &&
        (source->path_count
             ? !record->wwid && strcmp(record->target, source->target) == 0
             : strcmp(record->name, source->name) == 0))
      return record;
  return NULL;
}

static struct volume_record *add(struct tracker *tracker, uint64_t identity) {
  while (table_find(&tracker->volumes, identity))
    identity++;
  return table_get(&tracker->volumes, identity);
}

static void take(struct volume_record *record, const struct volume *source) {
  record->source = source;
  record->is_spare = source->is_spare;
  if (source->path_count)
    record->wwid = wwid_of(source);
}

static void take_listing(struct tracker *tracker) {
  const struct storage *storage = &tracker->reading->storage;
  ARRAY(const struct volume *) new_ones = {0};
  bool is_any_unseen = false;
  struct volume_record *found;

  FOR_EACH_RECORD (struct volume_record, record, &tracker->volumes) {
    record->source = NULL;
    record->orphan = NULL;
    is_any_unseen |= !record->wwid;
    index_put(&tracker->volumes_by_wwid, record->wwid, record);
  }
  map_sweep(&tracker->volumes_by_wwid);
  FOR_EACH (source, &storage->volumes)
    if ((found = find_known(tracker, source)))
      take(found, source);
    else
      array_push(&new_ones, source);
  FOR_EACH (source, &storage->other_volumes)
    if ((found = find_known(tracker, source)) ||
        (!source->path_count && (found = find_likely(tracker, source))))
      take(found, source);
  FOR_EACH (source, &new_ones)
    if ((is_any_unseen && (found = find_likely(tracker, *source))) ||
        (!memory_ran_out() && (found = add(tracker, wwid_of(*source)))))
      take(found, *source);
  free(new_ones.items);
}

static bool may_be(const struct orphan *orphan,
                   const struct volume_record *record) {
  return strcmp(record->name, orphan->name) == 0 &&
         !(record->source && strcmp(record->source->name, orphan->name) == 0);
}

static struct volume_record *add_orphan(struct tracker *tracker,
                                        const struct orphan *orphan) {
  struct volume_record *record = add(tracker, key_of_name("", orphan->name));

  if (record) {
    snprintf(record->name, sizeof record->name, "%s", orphan->name);
    snprintf(record->module, sizeof record->module, "%s", orphan->module);
  }
  return record;
}

/* The kernel gives away the name of a disk that went while nothing used it, so
 * two absent volumes can have had the orphan's. */
static void take_orphan(struct tracker *tracker, const struct orphan *orphan) {
  struct volume_record *found = NULL;

  FOR_EACH_RECORD (struct volume_record, record, &tracker->volumes)
    if (may_be(orphan, record) && (!found || record->tracked.is_in_use))
      found = record;
  if (!found && orphan->module)
    found = add_orphan(tracker, orphan);
  if (found)
    found->orphan = orphan;
}

static bool copy_if_changed(string_list *own, const string_list *given) {
  bool is_same = own->count == given->count;

  for (size_t i = 0; is_same && i < own->count; i++)
    is_same = strcmp(own->items[i], given->items[i]) == 0;
  if (is_same)
    return false;
  strings_clear(own);
  FOR_EACH (name, given)
    strings_add(own, *name);
  return true;
}

/* LVM's map for /dev/VG/LV is VG-LV, with each of their own hyphens doubled. */
static void add_lvm_name(string_list *names, const char *map) {
  char name[SENTENCE_SIZE];
  size_t length = 0;
  size_t slashes = 0;

  for (; *map && length < sizeof name - 1; map++) {
    bool is_slash = map[0] == '-' && map[1] != '-';

    name[length++] = (char)(is_slash ? '/' : *map);
    slashes += is_slash;
    map += *map == '-' && !is_slash;
  }
  name[length] = '\0';
  if (slashes == 1)
    strings_add(names, name);
}

static void list_names(struct tracked_volume *volume) {
  strings_clear(&volume->names);
  strings_add(&volume->names, volume->name);
  FOR_EACH (mount, &volume->usage.mounts)
    strings_add(&volume->names, *mount);
  FOR_EACH (layer, &volume->usage.layers) {
    strings_add(&volume->names, *layer);
    add_lvm_name(&volume->names, *layer);
  }
}

static void copy_name(char own[SENTENCE_SIZE], const char *given) {
  if (strcmp(own, given) != 0)
    snprintf(own, SENTENCE_SIZE, "%s", given);
}

/* While the old disk is in use, the volume goes by that one's name. */
static void take_names(struct volume_record *record) {
  const struct volume *source = record->source;
  struct tracked_volume *volume = &record->tracked;
  bool is_listed = source && !record->orphan;

  if (is_listed)
    copy_name(record->name, source->name);
  if (source && source->path_count)
    copy_name(record->target, source->target);
  volume->name = is_listed ? source->name : record->name;
  volume->back_as = source && record->orphan ? source->name : NULL;
  volume->target = record->target;
  volume->is_gone = !source;
}

static void take_damage(struct volume_record *record,
                        const struct usage *given) {
  struct usage *own = &record->tracked.usage;

  if (given->damage == DAMAGE_UNKNOWN && !record->orphan &&
      given->mounts.count && own->damage != DAMAGE_DISK_GONE)
    return;
  own->damage = given->damage == DAMAGE_UNKNOWN ? DAMAGE_NONE : given->damage;
  if (record->orphan)
    own->damage = DAMAGE_DISK_GONE;
  copy_name(record->damaged_mount, given->damaged_mount && !record->orphan
                                       ? given->damaged_mount
                                       : "");
}

static bool has_a_usable_path(const struct volume *source) {
  for (size_t i = 0; source && i < source->path_count; i++)
    if (source->paths[i].status == PATH_USABLE)
      return true;
  return false;
}

/* Gives whether its names have changed. */
static bool take_usage(struct volume_record *record,
                       const struct usage *given) {
  struct tracked_volume *volume = &record->tracked;
  struct usage *own = &volume->usage;
  bool has_changed = copy_if_changed(&own->mounts, &given->mounts);

  has_changed |= copy_if_changed(&own->layers, &given->layers);
  own->is_held = given->is_held;
  own->is_open = given->is_open;
  own->array = given->array;
  own->spare_legs = given->spare_legs;
  take_damage(record, given);

  enum use use = own->mounts.count || own->is_held ? USE_MOUNTED_OR_HELD
                 : own->is_open || record->orphan  ? USE_OPEN
                                                   : USE_NEVER_SEEN;
  /* Nobody looks for the programs that have a well disk open. Nor does one that
   * closes a working disk, as a probe does, retire its lost paths. */
  if (record->use == USE_OPEN &&
      (volume->state == VOLUME_OK || has_a_usable_path(record->source)))
    record->use = USE_NEVER_SEEN;
  record->use = use > record->use ? use : record->use;
  volume->is_in_use = use != USE_NEVER_SEEN;
  return has_changed;
}

/* Requests that hang or fail are someone's, even if nothing shows whose. */
static bool has_bad_io(const struct volume_record *record) {
  enum io_state state = record->source ? record->source->io.state : IO_IDLE;

  return (state == IO_UNKNOWN ? record->bad_io.state : state) >= IO_STALLED;
}

/* ZFS, a container or a target's back store can use a disk, and show nowhere.
 * A short burst is only the unmount, or udev. */
static void notice_unseen_use(const struct tracker *tracker,
                              struct volume_record *record) {
  nanoseconds now = tracker->reading->time;

  record->has_an_unseen_user &= !record->tracked.is_in_use;
  if (record->tracked.is_in_use || !record->source ||
      record->source->io.state != IO_WORKING)
    record->busy_since = 0;
  else if (!record->busy_since)
    record->busy_since = now;
  else if (now - record->busy_since >= tracker->settings->problem_after)
    record->has_an_unseen_user = true;
  if (record->has_an_unseen_user)
    record->use = USE_NEVER_SEEN;
}

void volumes_update(struct tracker *tracker) {
  static const struct usage unused;

  take_listing(tracker);
  FOR_EACH (orphan, &tracker->reading->storage.orphans)
    take_orphan(tracker, orphan);

  FOR_EACH_RECORD (struct volume_record, record, &tracker->volumes) {
    struct tracked_volume *volume = &record->tracked;
    const struct usage *given = record->orphan   ? &record->orphan->usage
                                : record->source ? &record->source->usage
                                                 : &unused;
    bool has_changed = false;

    /* The orphans may be among what could not be read. */
    if (!sees_all_storage(tracker) && volume->usage.damage == DAMAGE_DISK_GONE)
      record->source = NULL;
    take_names(record);
    volume->usage.array = NULL;
    if (sees_all_storage(tracker) || given->mounts.count)
      has_changed = take_usage(record, given);
    if (has_changed || !volume->names.count ||
        strcmp(volume->names.items[0], volume->name) != 0)
      list_names(volume);
    volume->usage.damaged_mount =
        record->damaged_mount[0] ? record->damaged_mount : NULL;
    notice_unseen_use(tracker, record);
    volume->is_let_go = record->use != USE_NEVER_SEEN && !volume->is_in_use &&
                        !has_bad_io(record);
  }
}
