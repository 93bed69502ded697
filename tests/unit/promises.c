/* What docs/values.md promises of every read. */
#include "rig.h"

#define SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

static bool begins(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void check_name(const char *name) {
  size_t subject = strspn(name, SAFE);
  const char *rest = name + subject + 1;

  if (subject == 0 || subject > 63 || name[subject] != '/' ||
      rest[strspn(rest, SAFE)] || strlen(strchr(rest, '-')) < 2)
    fail_msg("unsafe name %s", name);
}

static void check_each_value(void) {
  size_t old = 0;

  for (size_t i = 0; i < rig.values.count; i++) {
    const struct sent *sent = &rig.values.items[i];
    check_name(sent->name);
    assert_true(sent->number >= 0);
    if (i > 0 && strcmp(sent[-1].name, sent->name) == 0)
      fail_msg("%s is sent twice", sent->name);

    while (old < rig.previous.count &&
           strcmp(rig.previous.items[old].name, sent->name) < 0)
      old++;
    if (sent->is_counter && old < rig.previous.count &&
        strcmp(rig.previous.items[old].name, sent->name) == 0 &&
        sent->number < rig.previous.items[old].number)
      fail_msg("%s fell", sent->name);
  }
}

struct sums {
  long long ports, services, owners, peers, cgroups;
  size_t process_subjects, peer_subjects, cgroup_subjects;
};

static void add_subject(struct sums *sums, const char *name, long long total) {
  bool is_capped = !strstr(name, "-other/") && !strstr(name, "-unknown/");

  sums->ports += begins(name, "port-") ? total : 0;
  sums->services += begins(name, "service-") ? total : 0;
  sums->owners +=
      begins(name, "module-") || begins(name, "process-") ? total : 0;
  sums->peers += begins(name, "peer-") ? total : 0;
  sums->cgroups += begins(name, "cgroup-") ? total : 0;
  sums->process_subjects += is_capped && begins(name, "process-");
  sums->peer_subjects += is_capped && begins(name, "peer-");
  sums->cgroup_subjects += is_capped && begins(name, "cgroup-");
}

/* Checks the subject whose values begin at `first`. Gives where they end. */
static size_t check_subject(size_t first, struct sums *sums) {
  const char *name = rig.values.items[first].name;
  size_t length = strcspn(name, "/") + 1;
  long long total = 0;
  long long states = 0;
  long long spaces = 0;
  long long connected = 0;
  long long qps = 0;
  long long up = 0;
  size_t i = first;

  for (; i < rig.values.count &&
         strncmp(rig.values.items[i].name, name, length) == 0;
       i++) {
    const char *value = rig.values.items[i].name + length;
    long long number = (long long)rig.values.items[i].number;
    total += strcmp(value, "objects-total") == 0 ? number : 0;
    states += begins(value, "current_connections-") ? number : 0;
    spaces += begins(value, "objects-ps-") ? number : 0;
    connected += strcmp(value, "current_connections-connect") == 0 ? number : 0;
    up += strcmp(value, "objects-up") == 0 ? number : 0;
    qps += begins(value, "objects-qp-") ? number : 0;
  }
  assert_int_equal(states, total);
  assert_int_equal(spaces, total);
  assert_in_range(up, 0, connected);
  assert_int_equal(qps, rig.settings.report_qps ? connected : 0);
  add_subject(sums, name, total);
  return i;
}

void check_promises(void) {
  const struct settings *options = &rig.settings;
  long long host = value_of("host/objects-total");
  struct sums sums = {0};

  check_each_value();
  for (size_t i = 0; i < rig.values.count;)
    i = check_subject(i, &sums);

  assert_int_not_equal(value_of("host/errors-read"), ABSENT);
  assert_int_not_equal(value_of("host/errors-rules"), ABSENT);
  assert_int_not_equal(value_of("host/objects-devices"), ABSENT);
  assert_int_not_equal(value_of("host/duration-read"), ABSENT);
  if (rig.report->health->is_count_known)
    assert_int_equal(value_of("host/objects-problems"),
                     sum_values("host/objects-problem-*"));
  else
    assert_int_equal(count_values("host/objects-problem*"), 0);
  assert_in_range(sums.process_subjects, 0, options->max_processes);
  assert_in_range(sums.cgroup_subjects, 0, options->max_processes);
  assert_in_range(sums.peer_subjects, 0, options->max_peers);
  if (host == ABSENT) {
    assert_int_equal(sums.services + sums.owners + sums.peers + sums.cgroups,
                     0);
    return;
  }
  assert_int_equal(sums.ports, options->report_ports ? host : 0);
  assert_int_equal(sums.services, host);
  assert_int_equal(sums.owners, options->report_owners ? host : 0);
  assert_in_range(sums.peers, 0, host);
  assert_in_range(sums.cgroups, 0, host);
}
