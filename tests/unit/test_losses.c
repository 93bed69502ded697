/* What has gone stays a problem, until it is back, forgotten or expired. */
#include "stage.h"

static struct model_device *device;

static int setup(void **state) {
  int status = stage_setup(state);
  device = model_add_device("dev", 2);
  rig_keep_state();
  return status;
}

static struct staged *add_disk(const char *peer, const char *target,
                               const char *volume) {
  return stage_session("nvme_rdma", device, 1, peer, target, volume);
}

static struct staged *lose_a_disk(void) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(10);
  stage_set(disk, SESSION_DOWN);
  read_for(60);
  stage_remove(disk);
  read_for(600);
  return disk;
}

static const struct problem *only_problem(const struct report *report) {
  assert_int_equal(report->health->problems.count, 1);
  return report->health->problems.items[0];
}

TEST(a_controller_that_is_given_up_stays_lost_until_another_replaces_it) {
  struct staged *disk = lose_a_disk();

  assert_told(1, 0);
  assert_value("host/objects-problems", 1);
  assert_value("host/objects-sessions-down", 1);
  assert_value("host/objects-volumes-stopped", 1);
  assert_value("server-192_0_2_7/objects-sessions-down", 1);
  const struct problem *problem = only_problem(rig_probe());
  assert_int_equal(problem->cause, CAUSE_REMOVED);
  assert_contains(problem->message, "run rdma-cmstat --forget 192.0.2.7");

  snprintf(disk->name, sizeof disk->name, "s9");
  stage_set(disk, SESSION_UP);
  read_for(30);
  assert_told(1, 1);
  assert_contains(pager.last.message, "up again");
  assert_value("host/objects-sessions", 1);
}

TEST(a_loss_is_forgotten_by_any_of_its_names_at_the_next_read) {
  static const char *const names[] = {"s0", "nqn.a", "192.0.2.7", "dev", "all"};

  for (size_t i = 0; i < LENGTH(names); i++) {
    stage.count = 0;
    lose_a_disk();
    rig_forget("something else");
    read_for(10);
    assert_told(i + 1, i);
    rig_forget(names[i]);
    read_for(10);
    assert_told(i + 1, i + 1);
    assert_contains(pager.last.message, "not back, but forgotten");
  }
}

TEST(a_loss_expires_with_no_claim_of_recovery) {
  rig_set("RememberFor", "1000");
  lose_a_disk();
  read_for(390);
  assert_told(1, 0);
  read_for(20);
  assert_told(1, 1);
  assert_contains(pager.last.message, "still gone");
}

TEST(a_loss_between_two_reads_pages_and_a_disconnect_does_not) {
  struct staged *planned = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  struct staged *dropped = add_disk("192.0.2.7", "nqn.b", "nvme1n1");

  read_for(30);
  stage_disconnect(planned);
  read_for(100);
  assert_told(0, 0);
  stage_drop(dropped);
  read_for(100);
  assert_told(1, 0);
  assert_contains(pager.last.message, "I/O on nvme1n1 has stopped");
}

TEST(the_log_tells_of_a_loss_that_no_count_shows) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(30);
  stage_removal(disk, REMOVAL_GIVEN_UP);
  stage_set(disk, SESSION_UP); /* the log is read last */
  read_for(10);
  stage_remove(disk);
  read_for(100);
  assert_told(1, 0);
  assert_contains(pager.last.message, "is lost");
}

TEST(to_disconnect_a_dead_path_retires_it_only_if_nothing_uses_it) {
  struct staged *unused = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  struct staged *used = add_disk("192.0.2.8", "nqn.b", "nvme1n1");

  add_disk("192.0.2.9", "nqn.b", "nvme1n1");
  stage_mount("nvme1n1", "/srv/pg");
  read_for(30);
  stage_set(unused, SESSION_DOWN);
  stage_set(used, SESSION_DOWN);
  read_for(60);
  assert_told(2, 0);
  stage_removal(unused, REMOVAL_ASKED_FOR);
  read_for(10);
  stage_removal(used, REMOVAL_ASKED_FOR);
  read_for(600);
  assert_told(2, 1);
  assert_contains(only_problem(rig.report)->message, "/srv/pg");
}

TEST(nor_does_it_retire_a_disk_whose_user_cannot_be_seen) {
  struct staged *pool = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  stage_io("nvme0n1", IO_WORKING);
  read_for(60);
  stage_io("nvme0n1", IO_IDLE);
  stage_set(pool, SESSION_DOWN);
  read_for(60);
  stage_removal(pool, REMOVAL_ASKED_FOR);
  read_for(600);
  assert_told(1, 0);
}

/* The driver asks for that, and the device is seen to go a read later. */
TEST(a_controller_that_goes_with_its_device_was_not_disconnected) {
  for (int was_down = 0; was_down < 2; was_down++) {
    stage.count = 0;
    struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
    read_for(30);
    stage_set(disk, was_down ? SESSION_DOWN : SESSION_UP);
    read_for(10);
    set_port_down(device, 1, !was_down);
    stage_removal(disk, REMOVAL_ASKED_FOR);
    read_for(10);
    model_remove_device(device);
    device = model_add_device("dev", 2);
    read_for(600);
    assert_int_equal(only_problem(rig.report)->cause, CAUSE_REMOVED);
    rig_forget("all");
    read_for(60);
  }
}

TEST(storage_that_is_ended_just_before_its_port_or_device_is_quiet) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  struct staged *mount =
      stage_session("rpcrdma", device, 2, "192.0.2.8", "a:/", "/a");

  read_for(30);
  stage_removal(disk, REMOVAL_ASKED_FOR);
  set_port_down(device, 1, true);
  read_for(100);
  stage_remove(mount);
  model_remove_device(device);
  read_for(100);
  assert_told(0, 0);
}

TEST(a_port_is_quiet_only_if_all_its_connections_were_hung_up_in_time) {
  uint64_t *received =
      stage.messages[device->index % 64][1].count[MESSAGES_RECEIVED];

  for (uint64_t probes = 0; probes < 2; probes++) {
    set_port_down(device, 1, false);
    model_add_id(device, CONNECTED(.module = "m", .qp_number = 9));
    read_for(10);
    model_remove_ids(device, 0, 1);
    received[MESSAGE_REP] = probes;
    received[MESSAGE_DREP] = 1;
    set_port_down(device, 1, true);
    read_for(60);
    assert_told(probes, 0);
  }
}

TEST(the_removal_of_a_later_controller_with_its_name_retires_no_session) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(10);
  stage_set(disk, SESSION_DOWN);
  read_for(60);
  stage_removal(disk, REMOVAL_ASKED_FOR);
  strcpy(stage.removal.target, "nqn.discovery");
  read_for(60);
  assert_told(1, 0);
}

TEST(a_page_names_nfs_mounts_and_the_mounts_of_disks_once_each) {
  add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  stage_session("rpcrdma", device, 1, "192.0.2.8", "a:/", "/a");
  stage_mount("nvme0n1", "/srv/pg");
  stage_mount("/a", "/a");
  read_for(10);
  set_port_down(device, 1, true);
  read_for(60);
  assert_contains(pager.last.message, "I/O on /a, /srv/pg (nvme0n1) has");
}

TEST(a_reset_of_the_device_loses_its_controllers_however_quick_it_is) {
  for (unsigned away = 0; away <= 60; away += 60) {
    stage.count = 0;
    struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
    read_for(30);
    stage_remove(disk);
    model_remove_device(device);
    read_for(away);
    device = model_add_device("dev", 2);
    read_for(600);
    assert_int_equal(pager.open_count, 1);
    assert_contains(pager.open[0].message, "I/O on nvme0n1 has stopped");
    assert_int_equal(only_problem(rig.report)->cause, CAUSE_REMOVED);
    rig_forget("all");
    read_for(10);
  }
}

TEST(a_port_that_returns_too_late_tells_of_the_loss) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(10);
  set_port_down(device, 1, true);
  stage_set(disk, SESSION_DOWN);
  read_for(600);
  stage_remove(disk);
  read_for(60);
  assert_told(1, 0);
  set_port_down(device, 1, false);
  read_for(600);
  assert_int_equal(pager.open_count, 1);
  assert_contains(pager.open[0].message, "is lost");
}

TEST(a_session_that_flaps_is_one_page) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  for (int second = 0; second < 600; second++) {
    stage_set(disk, second % 5 < 3 ? SESSION_DOWN : SESSION_UP);
    stage_read(1);
  }
  assert_told(1, 0);
  assert_contains(pager.last.message, "flapping");
}

TEST(two_that_fail_by_turns_are_told_again_only_when_one_stays_down) {
  struct staged *first = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  struct staged *second = add_disk("192.0.2.7", "nqn.b", "nvme1n1");

  read_for(10);
  for (int turn = 0; turn < 60; turn++) {
    stage_set(first, turn % 2 ? SESSION_UP : SESSION_DOWN);
    stage_set(second, turn % 2 ? SESSION_DOWN : SESSION_UP);
    read_for(10);
  }
  assert_told(2, 0);
  assert_contains(pager.last.message, "I/O on nvme1n1 has stopped");
  stage_set(first, SESSION_DOWN);
  stage_set(second, SESSION_UP);
  read_for(600);
  assert_told(3, 0);
  assert_contains(pager.last.message, "I/O on nvme0n1 has stopped");
}

TEST(a_port_that_blips_does_not_hide_a_session_that_is_down_for_good) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(10);
  stage_set(disk, SESSION_DOWN);
  for (int i = 0; i < 100; i++) {
    set_port_down(device, 1, i % 4 == 0);
    read_for(10);
  }
  assert_told(1, 0);
  assert_int_equal(pager.last.kind, PROBLEM_SESSION_DOWN);
}

TEST(a_problem_that_spreads_is_told_again_and_its_okay_names_all) {
  struct staged *first = add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  struct staged *second = add_disk("192.0.2.7", "nqn.b", "nvme1n1");

  read_for(10);
  stage_set(first, SESSION_DOWN);
  read_for(60);
  stage_set(first, SESSION_UP);
  stage_set(second, SESSION_DOWN);
  read_for(60);
  assert_told(2, 0);
  assert_contains(pager.last.message, "I/O on nvme1n1 has stopped");
  stage_set(second, SESSION_UP);
  read_for(30);
  assert_last_okay("nvmeof-host: nvme0n1, nvme1n1: 2 sessions (s0, s1) to "
                   "192.0.2.7 are up again",
                   120);
}

TEST(a_device_that_vanishes_after_one_port_has_paged_is_told_too) {
  stage_session("rpcrdma", device, 1, "192.0.2.7", "a:/", "/a");
  stage_session("rpcrdma", device, 2, "192.0.2.8", "b:/", "/b");
  read_for(10);
  set_port_down(device, 1, true);
  read_for(60);
  assert_told(1, 0);
  model_remove_device(device);
  read_for(60);
  assert_told(2, 0);
  assert_contains(pager.last.message, "device dev has vanished");
}

TEST(an_okay_tells_what_became_of_each_session) {
  for (int i = 0; i < 4; i++)
    stage_session("ib_iser", device, 1, "192.0.2.7", "iqn.a", NULL);
  read_for(10);
  for (int i = 0; i < 4; i++)
    stage_set(&stage.sessions[i], SESSION_DOWN);
  read_for(60);
  for (int i = 0; i < 3; i++)
    stage_remove(&stage.sessions[i]);
  stage_set(&stage.sessions[3], SESSION_UP);
  read_for(60);
  assert_told(1, 1);
  assert_last_okay(
      "iser-initiator: 3 sessions (s0, s1, s2) to 192.0.2.7 are gone, "
      "removed while down; session s3 is up again",
      60);
}

TEST(a_short_restart_of_an_nfs_server_is_quiet_though_the_mount_is_then_idle) {
  struct staged *mount =
      stage_session("rpcrdma", device, 1, "192.0.2.7", "a:/", "/a");

  read_for(10);
  stage_set(mount, SESSION_DOWN);
  read_for(10);
  stage_set(mount, SESSION_IDLE);
  read_for(600);
  assert_told(0, 0);
}

TEST(a_port_whose_job_ended_as_it_went_down_can_be_forgotten_and_expires) {
  rig_set("RememberFor", "1000");
  for (size_t round = 0; round < 2; round++) {
    set_port_down(device, 1, false);
    model_add_id(device, CONNECTED(.module = "m", .qp_number = 9));
    read_for(10);
    model_remove_ids(device, 0, 1);
    set_port_down(device, 1, true);
    read_for(60);
    assert_told(round + 1, round);
    assert_contains(pager.last.message, "rdma-cmstat --forget dev/1");
    if (round)
      rig_forget("dev/1");
    read_for(round ? 10 : 1000);
    assert_told(round + 1, round + 1);
    assert_contains(pager.last.message, round ? "forgotten" : "still down");
  }
}

TEST(the_last_refusals_of_a_lost_session_are_no_second_page) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(10);
  stage_set(disk, SESSION_DOWN);
  stage.refusals = 10;
  read_for(100);
  stage_remove(disk);
  read_for(10);
  stage.refusals = 0;
  read_for(100);
  assert_told(1, 0);

  stage.refusals = 10;
  read_for(100);
  assert_told(2, 0);
  assert_int_equal(pager.last.kind, PROBLEM_CONNECTS_FAILING);
}

TEST(a_disconnect_that_takes_several_reads_is_no_loss) {
  struct staged *disk = add_disk("192.0.2.7", "nqn.a", "nvme0n1");

  read_for(20);
  stage_remove(disk);
  stage_read(1);
  ++*stage_count(disk, MESSAGES_SENT, MESSAGE_DREQ);
  stage_read(1);
  ++*stage_count(disk, MESSAGES_RECEIVED, MESSAGE_DREP);
  stage_read(1);
  read_for(100);
  assert_told(0, 0);
}

TEST(a_rename_in_an_outage_is_the_same_problem) {
  add_disk("192.0.2.7", "nqn.a", "nvme0n1");
  model_add_id(device, ID(.state = CM_ADDR_RESOLVED, .module = "m"))->port = 2;
  read_for(10);
  set_port_down(device, 1, true);
  read_for(100);
  assert_told(2, 0);
  snprintf(device->name, sizeof device->name, "renamed");
  rig_write_rules("rules: [{service: fast, module: [nvme_rdma, m]}]");
  read_for(100);
  assert_told(2, 0);
}

TEST(a_leak_does_not_hide_a_server_whose_clients_give_up_early) {
  uint32_t leaker = start_process("leaker");
  uint32_t server = start_process("server");

  model_add_id(device, ID(.state = CM_ADDR_RESOLVED, .thread = leaker));
  model_add_id(device,
               ID(.state = CM_LISTEN, .thread = server, .local_port = 7));
  read_for(100);
  assert_told(1, 0);
  for (int i = 0; i < 20; i++) {
    model_add_id(device, CONNECTED(.thread = server, .local_port = 7,
                                   .remote = "192.0.2.9"));
    read_for(10);
    model_remove_ids(device, 2, 1);
  }
  assert_told(2, 0);
  assert_contains(pager.last.message,
                  "not being accepted; it is held by server");
}

TEST(a_failure_does_not_wait_behind_warnings) {
  char *yaml;
  size_t size;
  FILE *text = open_memstream(&yaml, &size);

  fputs("expect:\n- {name: grave, min_up: 1}\n", text);
  for (int i = 0; i < 999; i++)
    fprintf(text, "- {name: e%d, min_listeners: 1, severity: warning}\n", i);
  fclose(text);
  rig_write_rules(yaml);
  free(yaml);
  model_add_id(device, CONNECTED(.module = "m", .qp_number = 9));
  read_for(30);
  assert_told(21, 0);
  model_remove_ids(device, 0, 1);
  read_for(30);
  assert_told(22, 0);
  assert_contains(pager.last.message, "grave: ");
}

TEST(a_read_that_hangs_is_told_and_closes_nothing) {
  lose_a_disk();
  nanoseconds began = clock_now() + rig.clock_offset;
  for (int i = 0; i < 10; i++) {
    rig.clock_offset += 30 * SECOND;
    pager_take(pipeline_judge_hang(rig.pipeline, began)->health);
  }
  assert_told(2, 0);
  assert_int_equal(pager.last.kind, PROBLEM_UNREADABLE);
  read_for(60);
  assert_told(2, 1);
  assert_value("host/objects-problem-session_down", 1);
}

TEST(a_muted_problem_pages_when_it_outlasts_its_mute) {
  rig_write_rules("problems: [{peer: 192.0.2.0/28, severity: muted}]");
  lose_a_disk();
  assert_told(0, 0);
  assert_value("host/objects-problems", 0);
  assert_int_equal(only_problem(rig_probe())->severity, SEVERITY_MUTED);
  rig_write_rules(
      "problems: [{peer: 192.0.2.0/28, severity: muted, until: 2020-01-01}]");
  read_for(10);
  assert_told(1, 0);
  assert_value("host/objects-problems", 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, rig_teardown)

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_controller_that_is_given_up_stays_lost_until_another_replaces_it),
      CASE(a_loss_is_forgotten_by_any_of_its_names_at_the_next_read),
      CASE(a_loss_expires_with_no_claim_of_recovery),
      CASE(a_loss_between_two_reads_pages_and_a_disconnect_does_not),
      CASE(the_log_tells_of_a_loss_that_no_count_shows),
      CASE(to_disconnect_a_dead_path_retires_it_only_if_nothing_uses_it),
      CASE(a_controller_that_goes_with_its_device_was_not_disconnected),
      CASE(storage_that_is_ended_just_before_its_port_or_device_is_quiet),
      CASE(a_port_is_quiet_only_if_all_its_connections_were_hung_up_in_time),
      CASE(a_page_names_nfs_mounts_and_the_mounts_of_disks_once_each),
      CASE(the_removal_of_a_later_controller_with_its_name_retires_no_session),
      CASE(nor_does_it_retire_a_disk_whose_user_cannot_be_seen),
      CASE(a_reset_of_the_device_loses_its_controllers_however_quick_it_is),
      CASE(a_port_that_returns_too_late_tells_of_the_loss),
      CASE(a_session_that_flaps_is_one_page),
      CASE(two_that_fail_by_turns_are_told_again_only_when_one_stays_down),
      CASE(a_port_that_blips_does_not_hide_a_session_that_is_down_for_good),
      CASE(a_problem_that_spreads_is_told_again_and_its_okay_names_all),
      CASE(a_device_that_vanishes_after_one_port_has_paged_is_told_too),
      CASE(an_okay_tells_what_became_of_each_session),
      CASE(
          a_short_restart_of_an_nfs_server_is_quiet_though_the_mount_is_then_idle),
      CASE(a_port_whose_job_ended_as_it_went_down_can_be_forgotten_and_expires),
      CASE(the_last_refusals_of_a_lost_session_are_no_second_page),
      CASE(a_disconnect_that_takes_several_reads_is_no_loss),
      CASE(a_rename_in_an_outage_is_the_same_problem),
      CASE(a_leak_does_not_hide_a_server_whose_clients_give_up_early),
      CASE(a_failure_does_not_wait_behind_warnings),
      CASE(a_read_that_hangs_is_told_and_closes_nothing),
      CASE(a_muted_problem_pages_when_it_outlasts_its_mute),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
