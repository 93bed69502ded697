/* Ports that are down, and devices that have gone. */
#include "checks.h"

#include <stdio.h>

struct lost_device {
  nanoseconds since;
  char sentence[SENTENCE_SIZE]; /* empty if its port's page stands for it */
  char service[SENTENCE_SIZE];
};

void link_name(char name[SENTENCE_SIZE], const char *device, uint32_t port) {
  snprintf(name, SENTENCE_SIZE, "%s/%" PRIu32, device, port);
}

static struct entry *port_problem(const struct health *health,
                                  const char *device, uint32_t port) {
  char link[SENTENCE_SIZE];

  if (!map_count(&health->ledger.entries))
    return NULL;
  link_name(link, device, port);
  return ledger_find(&health->ledger, PROBLEM_PORT_DOWN, link);
}

static struct entry *find_link_problem(const struct health *health,
                                       const char *device, uint32_t port) {
  if (!health->any_link_problem)
    return NULL;
  if (!*device)
    return health->any_port_is_active ? NULL : health->any_link_problem;

  struct entry *entry =
      ledger_find(&health->ledger, PROBLEM_DEVICE_GONE, device);
  return entry ? entry : port_problem(health, device, port);
}

struct entry *link_problem(const struct health *health, const char *device,
                           uint32_t port) {
  struct entry *entry = find_link_problem(health, device, port);

  /* One that cannot open, since its port does not answer, would tell nobody. */
  return entry && (entry->problem.is_open || entry->finding != IN_DOUBT) ? entry
                                                                         : NULL;
}

/* An SRP session that was made by GID has no ID to show that it uses a port. */
static size_t sessions_on(const session_list *sessions,
                          const struct device *device, uint32_t port) {
  size_t count = 0;

  FOR_EACH (tracked, sessions)
    count += tracked->session.remote.family == FAMILY_GID && !tracked->ids &&
             strcmp(tracked->session.device, device->title) == 0 &&
             (port == PORT_ANY || tracked->session.port == port);
  return count;
}

/* Who has connections or sessions on a port, or with PORT_ANY on a device. */
struct users {
  struct names services;
  struct names peers;
  char peer_texts[4][ADDRESS_TEXT_SIZE];
  size_t sessions_down;
};

static void add_user(struct users *users, const struct verdict *verdict,
                     const struct endpoint *remote) {
  names_add(&users->services, verdict->service->name);
  if (remote->family == FAMILY_NONE || users->peers.has_more)
    return;
  char *text = users->peer_texts[users->peers.count];
  address_format(&remote->address, text);
  names_add(&users->peers, text);
}

static void find_users(const struct health *health, size_t index, uint32_t port,
                       struct users *users) {
  const struct device *device = health->snapshot->reading.devices[index];
  const struct verdicts *verdicts = health->seen->verdicts;
  const struct device_verdicts *own = &verdicts->devices.items[index];
  bool is_gone = device->reading == READING_GONE;
  const tracked_list *ids = is_gone ? &device->closed : &device->ids;

  *users = (struct users){0};
  for (size_t i = 0; i < health->snapshot->sessions.count; i++) {
    const struct tracked_session *tracked =
        &health->snapshot->sessions.items[i];
    if (strcmp(tracked->session.device, device->title) != 0 ||
        (!is_gone && tracked->session.port != port))
      continue;
    add_user(users, verdicts->sessions.items[i], &tracked->session.remote);
    users->sessions_down += tracked->is_down;
  }
  for (size_t i = 0; i < ids->count; i++) {
    const struct cm_id *id = &ids->items[i].id;
    if (is_gone ? id->state == CM_CONNECT : id->port == port)
      add_user(users, (is_gone ? &own->closed : &own->ids)->items[i],
               &id->remote);
  }
}

static void say_services(char *sentence, const struct users *users) {
  say_names(sentence, &users->services);
  say_more(sentence, "%s", users->services.count ? ": " : "");
}

static void say_peers(char *sentence, const char *lead,
                      const struct users *users) {
  say_more(sentence, "%s", users->peers.count ? lead : "");
  say_names(sentence, &users->peers);
}

static const char *port_cause(const struct port_info *info) {
  if (info->state == PORT_INIT || info->state == PORT_ARMED)
    return "is not active: it has a link, but no subnet manager has set it up";
  switch (info->physical_state) {
  case PHYSICAL_POLLING:
    return "is down: it has no link";
  case PHYSICAL_DISABLED:
    return "is down: it is disabled, or has no link";
  case PHYSICAL_TRAINING:
  case PHYSICAL_ERROR_RECOVERY:
    return "is down: its link is retraining";
  default:
    return "is down";
  }
}

static int report_port(struct health *health, size_t index,
                       const struct port *port, const char *link) {
  const struct entry *known =
      ledger_find(&health->ledger, PROBLEM_PORT_DOWN, link);
  struct problem before = known ? known->problem : (struct problem){0};
  struct users users;

  struct entry *entry =
      ledger_report(&health->ledger, PROBLEM_PORT_DOWN, link, SEVERITY_FAILURE);
  if (!entry)
    return -ENOMEM;
  entry->may_flap = true;
  find_users(health, index, port->number, &users);
  /* Its IDs may have died since, and with them the names of its users. */
  if (users.services.count == 0 && known) {
    entry->problem = before;
    return 0;
  }

  char *sentence = entry->problem.message;
  say_services(sentence, &users);
  say_more(sentence, "port %s", link);
  if (port->info.netdev[0])
    say_more(sentence, " (%s)", port->info.netdev);
  say_more(sentence, " %s", port_cause(&port->info));
  if (entry->spells > 1)
    say_more(sentence, "; it has been flapping");
  say_peers(sentence, "; cut off from ", &users);
  if (users.sessions_down)
    say_more(sentence, "; %zu session%s down", users.sessions_down,
             users.sessions_down == 1 ? " is" : "s are");
  set_field(entry->problem.service, users.services.first[0]);
  set_field(entry->problem.peer, users.peers.first[0]);
  set_field(entry->problem.link, link);
  return 0;
}

static int check_port(struct health *health, size_t index,
                      const struct port *port) {
  const struct device *device = health->snapshot->reading.devices[index];
  struct entry *entry = port_problem(health, device->title, port->number);
  char link[SENTENCE_SIZE];

  health->any_port_is_active |= port->state != NOT_THERE && !port->is_down;
  if (port->state == UNREADABLE)
    ledger_doubt(entry);
  if (port->state != KNOWN || (!entry && !port->is_down))
    return 0;

  link_name(link, device->title, port->number);
  if (entry)
    entry->outlived_its_device &= port->is_down;
  if (port->is_down &&
      (port->is_in_use || (entry && entry->outlived_its_device) ||
       sessions_on(&health->snapshot->sessions, device, port->number)))
    return entry || !health->sessions_blame_ports
               ? report_port(health, index, port, link)
               : 0;
  if (entry)
    say_anew(entry->ending, "port %s %s", link,
             port->is_down ? "is still down, but no longer in use"
                           : "is active again");
  return 0;
}

static int note_loss(struct health *health, size_t index) {
  const struct device *device = health->snapshot->reading.devices[index];
  size_t connections =
      sessions_on(&health->snapshot->sessions, device, PORT_ANY) +
      sessions_on(&health->snapshot->removed_sessions, device, PORT_ANY);
  bool has_a_page = false;
  bool was_failing = false;
  struct users users;

  FOR_EACH (port, &device->ports) {
    struct entry *entry = port_problem(health, device->title, port->number);
    connections += port->connected_ids;
    if (!entry || !entry->problem.is_wrong)
      continue;
    was_failing = true;
    has_a_page |= entry->problem.is_open;
    /* After a reload of the driver, the port is new and has never held an ID.
     */
    entry->outlived_its_device = entry->problem.is_open;
  }
  if (!connections && !was_failing)
    return 0;

  struct lost_device *lost = map_get(&health->lost_devices, device->title,
                                     strlen(device->title) + 1, sizeof *lost);
  if (!lost)
    return -ENOMEM;
  *lost = (struct lost_device){.since = health->now};
  if (has_a_page)
    return 0;

  find_users(health, index, PORT_ANY, &users);
  set_field(lost->service, users.services.first[0]);
  say_services(lost->sentence, &users);
  say_more(lost->sentence, "device %s has vanished", device->title);
  if (connections)
    say_more(lost->sentence, " while it held %zu connection%s", connections,
             plural(connections));
  else
    say_more(lost->sentence, " after its port went down");
  say_peers(lost->sentence, "; cut off from ", &users);
  return 0;
}

static void note_return(struct health *health, const struct device *device) {
  struct lost_device *lost =
      map_find(&health->lost_devices, device->title, strlen(device->title) + 1);
  struct entry *entry =
      ledger_find(&health->ledger, PROBLEM_DEVICE_GONE, device->title);

  if (lost)
    map_remove(&health->lost_devices, lost);
  if (entry)
    say_anew(entry->ending, "device %s is back", device->title);
}

static int report_lost_devices(struct health *health) {
  FOR_EACH_VALUE (struct lost_device, lost, &health->lost_devices) {
    const char *title = map_key(lost);

    if (health->now - lost->since >= health->settings->forget_after) {
      map_remove(&health->lost_devices, lost);
      continue;
    }
    if (!lost->sentence[0])
      continue;
    struct entry *entry = ledger_report(&health->ledger, PROBLEM_DEVICE_GONE,
                                        title, SEVERITY_FAILURE);
    if (!entry)
      return -ENOMEM;
    set_field(entry->problem.message, lost->sentence);
    set_field(entry->problem.service, lost->service);
    set_field(entry->problem.link, title);
    say_anew(entry->ending, "device %s is still gone, and no longer watched",
             title);
  }
  return 0;
}

/* An open page for a port goes on while its device is gone. */
static bool has_lost_its_device(const struct health *health,
                                const struct entry *entry) {
  char title[SENTENCE_SIZE];

  set_field(title, entry->problem.key);
  *strrchr(title, '/') = '\0';
  return map_find(&health->lost_devices, title, strlen(title) + 1) != NULL;
}

static int check_device(struct health *health, size_t index) {
  const struct device *device = health->snapshot->reading.devices[index];
  int status = 0;

  if (device->reading == READING_GONE)
    return 0;
  note_return(health, device);
  FOR_EACH (port, &device->ports)
    status = status ? status : check_port(health, index, port);
  return status;
}

int check_links(struct health *health) {
  const struct snapshot *snapshot = health->snapshot;
  int status = 0;

  FOR_EACH_VALUE (struct entry, entry, &health->ledger.entries)
    if (entry->problem.kind == PROBLEM_PORT_DOWN)
      say_anew(entry->ending, "port %s is gone, and no longer watched",
               entry->problem.key);

  for (size_t i = 0; i < snapshot->reading.device_count && status == 0; i++)
    if (snapshot->reading.devices[i]->has_vanished)
      status = note_loss(health, i);
  for (size_t i = 0; i < snapshot->reading.device_count && status == 0; i++)
    status = check_device(health, i);
  if (snapshot->reading.list_failed)
    ledger_doubt_kind(&health->ledger, PROBLEM_DEVICE_GONE);
  else if (status == 0)
    status = report_lost_devices(health);

  FOR_EACH_VALUE (struct entry, entry, &health->ledger.entries) {
    if (entry->problem.kind == PROBLEM_PORT_DOWN && entry->problem.is_open &&
        has_lost_its_device(health, entry))
      ledger_doubt(entry);
    if (entry->problem.kind <= PROBLEM_DEVICE_GONE)
      health->any_link_problem = entry;
  }
  return status;
}
