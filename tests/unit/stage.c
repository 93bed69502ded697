#include "stage.h"

struct stage stage;

struct staged_volume *stage_volume(const char *wwid) {
  struct staged_volume *volume = stage.volumes;

  for (; volume < stage.volumes + stage.volume_count; volume++)
    if (strcmp(volume->wwid, wwid) == 0)
      return volume;
  stage.volume_count++;
  *volume = (struct staged_volume){wwid, .mounts = {volume->mount},
                                   .io.state = IO_IDLE};
  snprintf(volume->name, sizeof volume->name, "%s", wwid);
  if (*wwid == '/')
    snprintf(volume->mount, sizeof volume->mount, "%s", wwid);
  return volume;
}

void stage_mount(const char *wwid, const char *point) {
  struct staged_volume *volume = stage_volume(wwid);
  snprintf(volume->mount, sizeof volume->mount, "%s", point);
}

void stage_unmount(const char *wwid) {
  struct staged_volume *volume = stage_volume(wwid);

  volume->mount[0] = volume->orphan[0] = '\0';
  volume->damage = DAMAGE_NONE;
  volume->io = (struct volume_io){.state = IO_IDLE};
}

void stage_io(const char *wwid, enum io_state state) {
  stage_volume(wwid)->io = (struct volume_io){
      state, state == IO_STALLED ? clock_now() + rig.clock_offset : 0};
}

static struct volume_path path_of(const struct staged *staged) {
  struct volume_path path = {&staged->session, staged->name, "rdma",
                             "optimized", PATH_USABLE};

  if (staged->is_standby || staged->is_path_failed) {
    path.status = staged->is_standby ? PATH_STANDBY : PATH_FAILED;
    snprintf(path.state, sizeof path.state, "%s",
             staged->is_standby ? "inaccessible" : "failed");
  }
  if (staged->session.status == SESSION_DOWN)
    path.status = PATH_DOWN;
  return path;
}

static void add_volume(struct storage *storage, struct staged_volume *staged,
                       struct volume_path *paths) {
  struct usage usage = {{staged->mounts, staged->mount[0] != 0, 1},
                        .damage = staged->damage,
                        .array = staged->array,
                        .spare_legs = 1};
  struct volume volume = {staged->wwid, staged->name, .paths = paths,
                          .io = staged->io,
                          .is_spare = strchr(staged->wwid, '#')};

  for (size_t i = 0; i < stage.count; i++) {
    const struct staged *each = &stage.sessions[i];

    if (!each->is_listed || !each->volume ||
        strcmp(each->volume, staged->wwid) != 0)
      continue;
    paths[volume.path_count++] = path_of(each);
    volume.target = each->session.target;
  }
  if (!volume.path_count && staged->mount[0] && !staged->orphan[0] &&
      *staged->wwid != '/') {
    memcpy(staged->orphan, staged->name, sizeof staged->name);
    staged->name[strlen(staged->name) - 1]++;
  }
  if (staged->orphan[0])
    storage->orphans.items[storage->orphans.count++] =
        (struct orphan){staged->orphan, .usage = usage};
  else
    volume.usage = usage;
  if (volume.path_count)
    storage->volumes.items[storage->volumes.count++] = volume;
}

static void add_volumes(struct storage *storage) {
  static struct volume volumes[MOST_SESSIONS];
  static struct orphan orphans[MOST_SESSIONS];
  static struct volume_path paths[MOST_SESSIONS][4];

  storage->volumes.items = volumes;
  storage->orphans.items = orphans;
  for (size_t i = 0; i < stage.count; i++)
    if (stage.sessions[i].volume)
      stage_volume(stage.sessions[i].volume);
  for (size_t i = 0; i < stage.volume_count; i++)
    add_volume(storage, &stage.volumes[i], paths[i]);
}

static void add_configured(struct storage *storage) {
  static char target[SENTENCE_SIZE];
  static char *denied_by = target;

  storage->configured.items = stage.configured;
  storage->configured.count = stage.configured_count;
  FOR_EACH (entry, &storage->configured) {
    entry->is_mounted = false;
    for (size_t i = 0; entry->mount && i < stage.volume_count; i++)
      entry->is_mounted |= strcmp(entry->mount, stage.volumes[i].mount) == 0;
  }
  snprintf(target, sizeof target, "%s", stage.denied_by ? stage.denied_by : "");
  storage->denied_by = (string_list){&denied_by, *target != 0, 1};
}

static void add_sessions(struct reading *reading) {
  static struct session unreadable[MOST_SESSIONS];
  static const struct session *listed[MOST_SESSIONS];
  static struct route routes[MOST_SESSIONS];
  struct storage *storage = &reading->storage;

  storage->sessions.items = listed;
  for (size_t i = 0; i < stage.count; i++) {
    if (!stage.sessions[i].is_listed)
      continue;
    unreadable[i] = stage.sessions[i].session;
    unreadable[i].status = SESSION_UNREADABLE;
    routes[storage->sessions.count] = stage.sessions[i].route;
    listed[storage->sessions.count++] =
        stage.session_fault ? &unreadable[i] : &stage.sessions[i].session;
  }
  reading->routes = routes;
  reading->has_storage = true;
  reading->faults[SOURCE_SESSIONS] = stage.session_fault;
  storage->may_be_short = stage.session_fault;
  if (!stage.session_fault)
    add_volumes(storage);
  add_configured(storage);
  storage->removals = (removal_list){&stage.removal, !!stage.removal.reason, 1};
  storage->target_ports.items = &stage.target_port;
  storage->target_ports.count = stage.target_port.subsystem != NULL;
}

static void amend(struct reading *reading) {
  static struct outcome outcomes[16];

  add_sessions(reading);
  if (stage.refusals)
    stage.messages[0][1].count[MESSAGES_RECEIVED][MESSAGE_REJ] = stage.refusals;
  FOR_EACH_DEVICE (device, reading)
    FOR_EACH (port, &device->ports) {
      if (port->number >= LENGTH(*stage.messages))
        break;
      port->messages = KNOWN;
      port->new_messages =
          &stage.messages[device->info.index % 64][port->number];
    }
  stage.outcome.time = reading->time;
  for (size_t i = 0; i < stage.failures; i++)
    outcomes[i] = stage.outcome;
  reading->outcomes.items = outcomes;
  reading->outcomes.count = stage.failures;
  reading->is_tracing = stage.outcome.kind == OUTCOME_FAILED;
}

int stage_setup(void **state) {
  int status = rig_setup(state);

  memset(&stage, 0, sizeof stage);
  rig.amend = amend;
  return status;
}

struct staged *stage_session(const char *module, struct model_device *device,
                             uint32_t port, const char *peer,
                             const char *target, const char *volume) {
  struct staged *staged = &stage.sessions[stage.count];

  *staged = (struct staged){
      .session = {module, staged->name, target,
                  .remote = endpoint_from_text(peer), .queues = 1,
                  .is_removed_by_kernel = strcmp(module, "nvme_rdma") == 0},
      .volume = volume,
      .device = device,
      .port = port};
  staged->session.remote.port = 4420;
  snprintf(staged->name, sizeof staged->name, "s%u", (unsigned)stage.count++);
  snprintf(staged->peer, sizeof staged->peer, "%s", peer);
  /* A host with several rails binds each session to its port's address. */
  snprintf(staged->own, sizeof staged->own, "198.51.%u.%u",
           (unsigned)device->index % 256, (unsigned)port);
  staged->session.local = endpoint_from_text(staged->own);
  stage_set(staged, SESSION_UP);
  return staged;
}

static uint16_t local_port_of(const struct staged *staged) {
  return (uint16_t)(50000 + (staged - stage.sessions));
}

static void remove_its_id(const struct staged *staged) {
  for (size_t i = 0; staged->device && i < staged->device->id_count; i++)
    if (staged->device->ids[i].local_port == local_port_of(staged))
      model_remove_ids(staged->device, i, 1);
}

void stage_set(struct staged *staged, enum session_status status) {
  remove_its_id(staged);
  staged->is_listed = true;
  staged->session.status = status;
  if (status == SESSION_UP)
    model_add_id(staged->device,
                 (struct model_id){.port = staged->port,
                                   .state = CM_CONNECT,
                                   .module = staged->session.module,
                                   .qp_number = 17,
                                   .local = staged->own,
                                   .local_port = local_port_of(staged),
                                   .remote = staged->peer,
                                   .remote_port = 4420});
}

void stage_remove(struct staged *staged) {
  remove_its_id(staged);
  staged->is_listed = false;
}

uint64_t *stage_count(const struct staged *staged, enum message_group group,
                      enum cm_message message) {
  return &stage.messages[staged->device->index % 64][staged->port]
              .count[group][message];
}

void stage_disconnect(struct staged *staged) {
  stage_remove(staged);
  ++*stage_count(staged, MESSAGES_SENT, MESSAGE_DREQ);
  ++*stage_count(staged, MESSAGES_RECEIVED, MESSAGE_DREP);
}

void stage_drop(struct staged *staged) {
  stage_remove(staged);
  ++*stage_count(staged, MESSAGES_RECEIVED, MESSAGE_DREQ);
  ++*stage_count(staged, MESSAGES_SENT, MESSAGE_REQ);
  ++*stage_count(staged, MESSAGES_RECEIVED, MESSAGE_REJ);
}

void stage_removal(struct staged *staged, enum removal_reason reason) {
  stage_remove(staged);
  memcpy(stage.removal.session, staged->name, sizeof staged->name);
  snprintf(stage.removal.target, sizeof stage.removal.target, "%s",
           staged->session.target);
  stage.removal.reason = reason;
}

void set_port_down(struct model_device *device, uint32_t port, bool is_down) {
  device->down_ports &= ~(1U << port);
  device->down_ports |= (uint32_t)is_down << port;
}

void stage_read(unsigned seconds) {
  rig_read_after(seconds);
  memset(stage.messages, 0, sizeof stage.messages);
  stage.denied_by = NULL;
  stage.removal.reason = REMOVAL_UNKNOWN;
}

void read_for(unsigned seconds) {
  for (unsigned passed = 0; passed < seconds; passed += 10)
    stage_read(10);
}
