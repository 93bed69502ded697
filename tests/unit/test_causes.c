/* One cause is one page. Sessions, refusals and outcomes do not come over
 * netlink, so these tests hand them to the steps as plain facts. The lab tests
 * their sources. */
#include "pager.h"

#include "../../plugin/track/sessions.h"

enum { MOST_SESSIONS = 200 };

static struct stage {
  struct model_device *device;
  struct session sessions[MOST_SESSIONS];
  char names[MOST_SESSIONS][16];
  size_t session_count;
  const char *session_fault;
  uint64_t refusals; /* received in each read */
  size_t failures;   /* outcomes in each read; with any, it is tracing */
  struct outcome outcome;

  size_t wrong; /* problems, open or not, in the last read */

  struct session_tracker tracker;
  struct classifier *classifier;
  struct health *health;
} stage;

static int setup(void **state) {
  int status = rig_setup(state);
  rig.settings.wants.problems = rig.settings.wants.metrics = false;
  stage = (struct stage){.device = model_add_device("dev", 1),
                         .classifier = classifier_new(NULL),
                         .health = health_new(&rig.settings)};
  return status || !rig_start();
}

static int teardown(void **state) {
  session_tracker_clear(&stage.tracker);
  classifier_free(stage.classifier);
  health_free(stage.health);
  return rig_teardown(state);
}

static void join_sessions(struct snapshot *snapshot) {
  const struct session *listed[MOST_SESSIONS];

  for (size_t i = 0; i < stage.session_count; i++)
    listed[i] = &stage.sessions[i];
  snapshot->reading.storage.sessions.items = listed;
  snapshot->reading.storage.sessions.count = stage.session_count;
  assert_int_equal(sessions_update(&stage.tracker, &snapshot->reading), 0);
  snapshot->sessions = stage.tracker.sessions;
  snapshot->removed_sessions = stage.tracker.removed;
  snapshot->reading.faults[SOURCE_SESSIONS] = stage.session_fault;
}

static void read_once(void) {
  rig.clock_offset += 10 * SECOND;
  struct observation seen = pipeline_read(rig.pipeline)->seen;
  struct snapshot snapshot = *seen.snapshot;
  struct cm_messages messages = {0};
  struct outcome outcomes[16];

  join_sessions(&snapshot);
  messages.count[MESSAGES_RECEIVED][MESSAGE_REJ] = stage.refusals;
  snapshot.reading.devices[0]->ports.items->messages = KNOWN;
  snapshot.reading.devices[0]->ports.items->new_messages = &messages;
  stage.outcome.time = snapshot.reading.time;
  for (size_t i = 0; i < stage.failures; i++)
    outcomes[i] = stage.outcome;
  snapshot.reading.outcomes.items = outcomes;
  snapshot.reading.outcomes.count = stage.failures;
  snapshot.reading.is_tracing = stage.outcome.kind == OUTCOME_FAILED;

  seen.snapshot = &snapshot;
  seen.verdicts = classify(stage.classifier, seen.rules, &snapshot);
  const struct health_report *report = health_check(stage.health, &seen);
  pager_take(report);
  stage.wrong = 0;
  FOR_EACH (problem, &report->problems)
    stage.wrong += (*problem)->is_wrong;
}

static void read_for(unsigned seconds) {
  for (unsigned passed = 0; passed < seconds; passed += 10)
    read_once();
}

static struct endpoint at(const char *address, uint16_t port) {
  struct endpoint endpoint = endpoint_from_text(address);
  endpoint.port = port;
  return endpoint;
}

static struct session *add_session(const char *module, const char *peer) {
  size_t index = stage.session_count++;

  model_add_id(stage.device, CONNECTED(.module = module, .qp_number = 17,
                                       .remote = peer, .remote_port = 4420));
  snprintf(stage.names[index], sizeof *stage.names, "s%u", (unsigned)index);
  stage.sessions[index] = (struct session){.module = module,
                                           .name = stage.names[index],
                                           .target = "target",
                                           .status = SESSION_UP,
                                           .remote = at(peer, 4420)};
  return &stage.sessions[index];
}

static void set_all(enum session_status status) {
  for (size_t i = 0; i < stage.session_count; i++)
    stage.sessions[i].status = status;
}

static void lose_all_ids(void) {
  model_remove_ids(stage.device, 0, stage.device->id_count);
}

static void fail_attempts(const char *module, const char *peer, size_t count) {
  stage.failures = stage.refusals = count;
  stage.outcome = (struct outcome){
      .id = {.module = module, .port = 1, .remote = at(peer, 4420)},
      .device = "dev",
      .kind = OUTCOME_FAILED,
      .reason = REASON_NO_LISTENER};
}

TEST(two_hundred_sessions_to_one_target_and_their_refusals_are_one_page) {
  for (int i = 0; i < MOST_SESSIONS; i++)
    add_session("nvme_rdma", "192.0.2.7");
  read_for(30);
  set_all(SESSION_DOWN);
  lose_all_ids();
  stage.refusals = 200;
  read_for(300);
  assert_told(1, 0);
  assert_last_said("nvmeof-host: 200 sessions to 192.0.2.7:4420 (s0, s1, s2, "
                   "...) are down; 600 attempts were refused");
  set_all(SESSION_UP);
  stage.refusals = 0;
  read_for(100);
  assert_told(1, 1);
  assert_last_said("nvmeof-host: all sessions to 192.0.2.7 are up again");
}

TEST(events_give_a_session_its_reason_and_a_stranger_a_page_of_its_own) {
  add_session("nvme_rdma", "192.0.2.7")->status = SESSION_DOWN;
  fail_attempts("nvme_rdma", "192.0.2.7", 10);
  read_for(100);
  assert_told(1, 0);
  assert_contains(pager.last.message,
                  "is down; 30 attempts were refused: nothing listens there");

  fail_attempts("ko2iblnd", "192.0.2.8", 10);
  read_for(100);
  assert_told(2, 0);
  assert_contains(pager.last.message, "lustre: 30 attempts to connect to "
                                      "192.0.2.8:4420 were refused");
}

TEST(a_port_does_not_say_which_of_two_peers_refused) {
  add_session("nvme_rdma", "192.0.2.7");
  add_session("ib_iser", "192.0.2.8");
  set_all(SESSION_DOWN);
  stage.refusals = 10;
  read_for(100);
  assert_told(2, 0);
  assert_null(strstr(pager.last.message, "refused"));
}

TEST(a_ports_page_lasts_until_its_sessions_have_had_time_to_return) {
  add_session("rpcrdma", "192.0.2.7");
  add_session("nvme_rdma", "192.0.2.8");
  read_for(10);
  stage.device->down_ports = 1 << 1;
  set_all(SESSION_DOWN);
  lose_all_ids();
  read_for(100);
  assert_told(1, 0);
  assert_contains(pager.last.message, "2 sessions are down");

  stage.device->down_ports = 0;
  read_for(50);
  assert_told(1, 0);
  /* A probe, which tells what is wrong now, still has the sessions to tell. */
  assert_int_equal(stage.wrong, 2);
  stage.sessions[0].status = SESSION_UP;
  read_for(100);
  assert_told(2, 1);
  assert_contains(pager.last.message, "nvmeof-host: 1 session to 192.0.2.8");
}

TEST(a_session_removed_while_up_is_gone_and_while_down_has_not_recovered) {
  add_session("nvme_rdma", "192.0.2.7");
  add_session("nvme_rdma", "192.0.2.8");
  read_for(10);
  stage.session_count--;
  read_for(100);
  assert_told(0, 0);

  set_all(SESSION_DOWN);
  read_for(100);
  stage.session_count--;
  read_for(100);
  assert_told(1, 1);
  assert_contains(pager.last.message, "was removed while it was down");
}

TEST(an_idle_mount_is_quiet_but_a_pause_between_tries_is_no_recovery) {
  struct session *mount = add_session("rpcrdma", "192.0.2.7");
  read_for(10);
  mount->status = SESSION_IDLE;
  read_for(300);
  assert_told(0, 0);

  for (int i = 0; i < 10; i++) {
    mount->status = i % 4 ? SESSION_IDLE : SESSION_DOWN;
    read_for(10);
  }
  assert_told(1, 0);
  read_for(100);
  assert_told(1, 1);
  assert_contains(pager.last.message, "has stopped trying");
}

TEST(an_unreadable_session_neither_opens_nor_closes) {
  add_session("nvme_rdma", "192.0.2.7")->status = SESSION_DOWN;
  for (size_t pages = 0; pages <= 1; pages++) {
    read_for(pages ? 20 : 10);
    set_all(SESSION_UNREADABLE);
    stage.session_fault = "cannot read";
    stage.refusals = 10;
    read_for(100);
    assert_told(pages, 0);
    set_all(SESSION_DOWN);
    stage.session_fault = NULL;
  }
}

TEST(a_few_refusals_or_one_burst_are_quiet_and_steady_ones_are_not) {
  static const uint64_t quiet[] = {1,   1, 1, 1, 0, 0, 500,
                                   500, 0, 0, 9, 0, 0, 9};
  for (size_t i = 0; i < LENGTH(quiet); i++) {
    stage.refusals = quiet[i];
    read_once();
  }
  assert_told(0, 0);

  stage.refusals = 1;
  read_for(300);
  assert_told(1, 0);
  stage.refusals = 0;
  read_for(10);
  assert_told(1, 0);
  read_for(10);
  assert_told(1, 1);
}

TEST(a_burst_across_two_reads_that_are_far_apart_is_quiet) {
  rig_set("ProblemAfter", "5");
  stage.refusals = 500;
  read_for(20);
  stage.refusals = 0;
  read_for(20);
  assert_told(0, 0);
}

TEST(a_refusal_in_every_third_read_is_quiet_though_reads_come_early) {
  for (int i = 0; i < 60; i++) {
    rig.clock_offset -= SECOND / 20;
    stage.refusals = i % 3 == 0;
    read_once();
  }
  assert_told(0, 0);
}

TEST(a_port_that_stops_answering_does_not_hide_its_sessions) {
  add_session("nvme_rdma", "192.0.2.7");
  read_for(10);
  stage.device->down_ports = 1 << 1;
  set_all(SESSION_DOWN);
  read_for(10);
  stage.device->port_error = EIO;
  read_for(100);
  assert_told(1, 0);
  assert_int_equal(pager.last.kind, PROBLEM_SESSION_DOWN);
}

TEST(sessions_without_ids_still_put_their_port_in_use) {
  for (int i = 0; i < 3; i++) {
    struct session *session = add_session("ib_srp", i ? "fe80::1" : "fe80::2");
    session->remote.family = FAMILY_GID;
    session->port = 1;
    snprintf(session->device, sizeof session->device, "dev");
  }
  lose_all_ids();
  read_for(10);
  stage.device->down_ports = 1 << 1;
  set_all(SESSION_DOWN);
  read_for(100);
  assert_told(1, 0);
  assert_contains(pager.last.message, "srp-initiator: port dev/1");
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(two_hundred_sessions_to_one_target_and_their_refusals_are_one_page),
      CASE(events_give_a_session_its_reason_and_a_stranger_a_page_of_its_own),
      CASE(a_port_does_not_say_which_of_two_peers_refused),
      CASE(a_ports_page_lasts_until_its_sessions_have_had_time_to_return),
      CASE(a_session_removed_while_up_is_gone_and_while_down_has_not_recovered),
      CASE(an_idle_mount_is_quiet_but_a_pause_between_tries_is_no_recovery),
      CASE(an_unreadable_session_neither_opens_nor_closes),
      CASE(a_few_refusals_or_one_burst_are_quiet_and_steady_ones_are_not),
      CASE(a_burst_across_two_reads_that_are_far_apart_is_quiet),
      CASE(a_refusal_in_every_third_read_is_quiet_though_reads_come_early),
      CASE(a_port_that_stops_answering_does_not_hide_its_sessions),
      CASE(sessions_without_ids_still_put_their_port_in_use),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
