/* What the counters and the kernel's log say of a volume's requests. Reads are
 * a second apart. Looks at mounts are tested in the lab. */
#include "storage_rig.h"

#define BLOCKS "sys/class/block/"
#define TRANSPORT "sys/kernel/sunrpc/xprt-switches/switch-0/xprt-0-rdma/"

enum { READ, WRITE };

/* nvme0n1 has the paths nvme0c0n1 and, in some tests, nvme0c1n1. */
static struct counters {
  unsigned done[2], sectors[2], milliseconds[2], waiting[2], errors;
} disks[2];
static const char *disk_names[2];

static struct {
  unsigned waiting, put_off, writes, failed_writes, refusals, statfs, pods,
      reconnects, restarts;
} nfs;

static void put_text(const char *path, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
static void put_text(const char *path, const char *format, ...) {
  char text[1024];
  va_list arguments;

  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  put_file(text, "%s", path);
}

static void publish_disk(const char *name, const struct counters *disk) {
  char text[256];

  snprintf(text, sizeof text, "%u 0 %u %u %u 0 %u %u %u 0 0 0 0 0 0 0 0",
           disk->done[READ], disk->sectors[READ], disk->milliseconds[READ],
           disk->done[WRITE], disk->sectors[WRITE], disk->milliseconds[WRITE],
           disk->waiting[READ] + disk->waiting[WRITE]);
  put_file(text, BLOCKS "%s/stat", name);
  snprintf(text, sizeof text, "%u %u", disk->waiting[READ],
           disk->waiting[WRITE]);
  put_file(text, BLOCKS "%s/inflight", name);
  snprintf(text, sizeof text, "%#x", disk->errors);
  put_file(text, BLOCKS "%s/device/ioerr_cnt", name);
}

/* A write takes 100 ms, and a statfs 1. A write that is refused for the present
 * has its answer at once, after 15 s in a queue. */
static void publish_nfs(void) {
  unsigned writes = nfs.writes + nfs.refusals;
  unsigned answers = writes + nfs.statfs + nfs.pods + nfs.restarts;

  put_text(TRANSPORT "xprt_info",
           "last_used=%u\nmin_num_slots=0\npending_q_len=%u\ntasks_queuelen=%"
           "u\ndst_port=20049",
           answers, nfs.waiting, nfs.waiting + nfs.put_off);
  put_text("proc/self/mountstats",
           "device rootfs mounted on / with fstype rootfs\n"
           "device s:/ mounted on /no\\040such with fstype nfs4 statvers=1.1\n"
           "\txprt:\trdma 0 0 %u 0 0 %u %u 0 0 0\n\tper-op statistics\n"
           "\t       WRITE: %u 0 0 0 %u 0 %u %u %u\n"
           "\t      STATFS: %u 0 0 0 %u 0 %u %u 0\n"
           "\t EXCHANGE_ID: %u 0 0 0 0 0 0 0 0\n",
           1 + nfs.reconnects, answers + nfs.waiting, answers, writes,
           100 * writes, 100 * nfs.writes,
           100 * nfs.writes + 15000 * nfs.refusals,
           nfs.failed_writes + nfs.refusals, nfs.statfs, 100 * nfs.statfs,
           nfs.statfs, nfs.statfs, nfs.restarts);
}

static struct volume_io read_io(void) {
  for (size_t i = 0; i < LENGTH(disks); i++)
    if (disk_names[i])
      publish_disk(disk_names[i], &disks[i]);
  if (!disk_names[0])
    publish_nfs();

  const struct session_reading *reading = read_storage();
  assert_null(reading->fault);
  assert_int_equal(reading->storage.volumes.count, 1);
  return reading->storage.volumes.items[0].io;
}

/* One read for each letter: unknown, idle, working, stalled or failing. */
static void check(const char *expected, void (*before_each)(void)) {
  char seen[128] = "";

  for (size_t i = 0; expected[i]; i++) {
    if (before_each)
      before_each();
    seen[i] = "?iwSF"[read_io().state];
  }
  assert_string_equal(seen, expected);
}

static void end(int path, int way, unsigned sectors, unsigned milliseconds) {
  disks[path].done[way]++;
  disks[path].sectors[way] += sectors;
  disks[path].milliseconds[way] += milliseconds;
}

static void read_well(void) { end(0, READ, 8, 1); }
static void write_well(void) { end(0, WRITE, 8, 1); }

static void log_text(const char *record) {
  FILE *log = fopen("dev/kmsg", "ae");

  assert_non_null(log);
  fprintf(log, "%s\n", record);
  assert_int_equal(fclose(log), 0);
}

static void fail_at(int way, unsigned sector) {
  char record[256];

  snprintf(record, sizeof record,
           "3,7,9,-;I/O error, dev %s, sector %u op 0x%d:(X) flags 0x0",
           disk_names[0], sector, way);
  log_text(record);
  end(0, way, 8, 1);
}

static void fail_a_write(void) { fail_at(WRITE, 0); }

static void set_state(int path, const char *state) {
  put_file(state, "sys/class/nvme/nvme%d/state", path);
}

static void begin(const char *first, const char *second) {
  memset(disks, 0, sizeof disks);
  memset(&nfs, 0, sizeof nfs);
  disk_names[0] = first;
  disk_names[1] = second;
  put_file("", "proc/self/mountinfo");
}

static void add_nvme(int paths) {
  begin("nvme0c0n1", paths == 2 ? "nvme0c1n1" : NULL);
  put_file("", "dev/kmsg");
  put_file("", "sys/module/nvme_rdma/refcnt");
  put_file("259:0", "sys/devices/virtual/nvme0n1/dev");
  put_link("../../devices/virtual/nvme0n1", BLOCKS "nvme0n1");
  for (int i = 0; i < paths; i++) {
    put_file("traddr=192.0.2.7", "sys/class/nvme/nvme%d/address", i);
    put_file("nqn.disk", "sys/class/nvme/nvme%d/subsysnqn", i);
    put_file("2", "sys/class/nvme/nvme%d/queue_count", i);
    put_file("rdma", "sys/class/nvme/nvme%d/transport", i);
    put_file("1", "sys/class/nvme/nvme%d/nvme0c%dn1/nsid", i, i);
    set_state(i, "live");
  }
  check("?i", NULL);
}

static void add_iser(void) {
  begin("sda", NULL);
  put_link("../../devices/host1/session1", "sys/class/iscsi_session/session1");
  put_file("iqn.disk", "sys/devices/host1/session1/targetname");
  put_file("LOGGED_IN", "sys/devices/host1/session1/state");
  put_file("192.0.2.7",
           "sys/class/iscsi_connection/connection1:0/persistent_address");
  put_file("3260", "sys/class/iscsi_connection/connection1:0/persistent_port");
  put_file("iscsi_iser", "sys/class/scsi_host/host1/proc_name");
  put_file("", "sys/module/ib_iser/refcnt");
  put_file("8:0", "sys/devices/host1/session1/target1:0:0/block/sda/dev");
  put_link("../../devices/host1/session1/target1:0:0/block/sda", BLOCKS "sda");
  put_file("running", BLOCKS "sda/device/state");
  check("?i", NULL);
}

static void add_nfs(void) {
  begin(NULL, NULL);
  put_file("", "sys/module/rpcrdma/refcnt");
  put_file("36 25 0:45 / /no\\040such rw - nfs4 s:/ "
           "rw,proto=rdma,port=20049,addr=192.0.2.7",
           "proc/self/mountinfo");
  put_file("192.0.2.7", TRANSPORT "dstaddr");
  put_file("state= CONNECTED", TRANSPORT "xprt_state");
  check("?i", NULL);
}

TEST(a_slow_disk_never_stalls) {
  add_nvme(1);
  disks[0].waiting[WRITE] = 30;
  for (int i = 0; i < 5; i++) {
    check("???", NULL);
    end(0, WRITE, i % 2 ? 8 : 0, 4000); /* a flush moves no data */
    check("w", NULL);
  }
}

TEST(a_stall_outlasts_timeouts_and_resets) {
  add_nvme(1);
  disks[0].waiting[WRITE] = 1;
  nanoseconds since = read_io().waiting_since;
  assert_int_equal(since, storage_time);
  check("????SS", NULL);

  end(0, WRITE, 0, 30000);
  disks[0].waiting[WRITE] = 0;
  set_state(0, "connecting");
  check("SSS", NULL);
  set_state(0, "live");
  check("S", NULL);
  disks[0].waiting[WRITE] = 1;
  end(0, WRITE, 8, 30000);
  check("SS", NULL);
  assert_int_equal(read_io().waiting_since, since);

  end(0, WRITE, 8, 9000);
  disks[0].waiting[WRITE] = 0;
  check("wi", NULL);
}

TEST(writes_stall_while_reads_go_on) {
  add_nvme(1);
  disks[0].waiting[WRITE] = 1;
  check("?????SS", read_well);
}

static void hang_on_the_first_path_and_move(void) {
  add_nvme(2);
  disks[0].waiting[WRITE] = 1;
  check("??????????????????????????????", NULL);
  end(0, WRITE, 0, 30000);
  disks[0].waiting[WRITE] = 0;
  set_state(0, "connecting");
  disks[1].waiting[WRITE] = 1;
}

TEST(the_kernel_may_move_requests_to_an_idle_path) {
  hang_on_the_first_path_and_move();
  check("??", NULL);
  end(1, WRITE, 8, 2000);
  check("w", NULL);
}

TEST(requests_that_hang_on_the_second_path_too_are_stalled) {
  hang_on_the_first_path_and_move();
  check("?????SS", NULL);
  nanoseconds since = read_io().waiting_since;
  assert_int_equal(storage_time - since, 37 * SECOND);
}

TEST(only_a_write_shows_that_writes_work_again) {
  add_nvme(1);
  check("FF", fail_a_write);
  check("ii", read_well);
  check("w", write_well);
}

static void fail_at_one_sector(void) {
  fail_at(READ, 4096);
  fail_at(READ, 4100);
  fail_at(READ, 4100);
  write_well();
}

static void fail_a_long_read_across_it(void) {
  fail_at(READ, 4096 - 8 * disks[0].done[READ]);
  disks[0].sectors[READ] += 2040;
}

static void fail_further_on(void) { fail_at(READ, 8 * disks[0].done[READ]); }

TEST(one_bad_sector_is_not_a_failing_volume) {
  add_nvme(1);
  check("iiiiiiiiiiii", fail_at_one_sector);
  check("iiiiii", fail_a_long_read_across_it);
  check("iiFF", fail_further_on);
}

static void fill_the_logs_quota(void) {
  for (int i = 0; i < 10; i++)
    fail_a_write();
}

TEST(errors_go_on_while_the_log_leaves_them_out) {
  add_nvme(1);
  check("F", fill_the_logs_quota);
  check("????", write_well);
  check("F", fill_the_logs_quota);
  check("FFFFFw", write_well);
}

TEST(errors_for_want_of_a_path_do_not_count) {
  add_nvme(1);
  set_state(0, "connecting");
  check("ii", fill_the_logs_quota);
  set_state(0, "live");
  check("?", fail_a_write);
  check("w", write_well);
}

TEST(only_the_kernels_own_records_of_reads_and_writes_count) {
  add_nvme(1);
  log_text("11,7,9,-;I/O error, dev nvme0c0n1, sector 0 op 0x1:(WRITE)");
  log_text("3,7,9,-;x error, dev nvme0c0n1, sector 0 op 0x9:(WRITE_ZEROES)");
  log_text("3,7,9,-;I/O error, dev nvme0c0n11, sector 0 op 0x1:(WRITE)");
  check("w", write_well);
  log_text("3,7,9,-;blk_update_request: critical space allocation error, dev "
           "nvme0c0n1, sector 0 op 0x1:(WRITE)");
  check("F", write_well);
}

static void count_a_failed_write(void) {
  write_well();
  disks[0].errors += 6;
}

static void count_a_bad_sector(void) {
  read_well();
  write_well();
  disks[0].errors += 6;
}

static void count_a_probe(void) { disks[0].errors++; }

TEST(without_the_log_scsi_still_counts_its_errors) {
  add_iser();
  assert_contains(read_storage()->storage.blind_spot, "/dev/kmsg");
  check("ii", count_a_probe);
  check("ii", count_a_bad_sector);
  check("FF", count_a_failed_write);
  check("w", write_well);
}

TEST(a_session_that_cannot_send_its_pings_is_down) {
  put_file("3,7,9,-; connection1:0: Could not send nopout", "dev/kmsg");
  add_iser();
  assert_null(read_storage()->storage.blind_spot);
  log_text("3,7,9,-; connection1:0: detected conn error (1020)");
  log_text("3,7,9,-; connection11:0: Could not send nopout");
  read_storage();
  expect_sessions("session1 192.0.2.7:3260 up");
  log_text("3,7,9,-; connection1:0: Could not send nopout");
  read_storage();
  expect_sessions("session1 192.0.2.7:3260 down");
  storage_time += 10 * SECOND;
  read_storage();
  expect_sessions("session1 192.0.2.7:3260 up");
}

TEST(a_refusal_is_told_once) {
  add_nvme(1);
  log_text("3,7,9,-;nvme nvme0: Connect for subsystem nqn.disk is not allowed, "
           "hostnqn: nqn.host\n SUBSYSTEM=nvme");
  const string_list *denied_by = &read_storage()->storage.denied_by;
  assert_int_equal(denied_by->count, 1);
  assert_string_equal(denied_by->items[0], "nqn.disk");
  assert_int_equal(read_storage()->storage.denied_by.count, 0);
}

static void log_of_nvme(const char *text) {
  char record[128];

  snprintf(record, sizeof record, "6,7,9,-;nvme nvme0: %s", text);
  log_text(record);
}

static enum removal_reason remove_nvme(void) {
  log_of_nvme("Removing ctrl: NQN \"nqn.disk\"");
  const removal_list *removals = &read_storage()->storage.removals;
  assert_int_equal(removals->count, 1);
  assert_string_equal(removals->items[0].session, "nvme0");
  assert_string_equal(removals->items[0].target, "nqn.disk");
  return removals->items[0].reason;
}

TEST(a_controller_was_given_up_if_no_next_try_was_announced) {
  add_nvme(1);
  log_of_nvme("starting error recovery");
  read_storage();
  assert_int_equal(remove_nvme(), REMOVAL_GIVEN_UP);
  log_of_nvme("Failed reconnect attempt 2/60");
  log_of_nvme("new ctrl: NQN \"nqn.disk\", addr 192.0.2.7:4420");
  assert_int_equal(remove_nvme(), REMOVAL_ASKED_FOR);

  log_of_nvme("Failed reconnect attempt 1/60");
  log_of_nvme("Reconnecting in 10 seconds...");
  log_text("6,7,9,-;nvme nvme1: Failed reconnect attempt 60");
  assert_int_equal(remove_nvme(), REMOVAL_ASKED_FOR);
  log_of_nvme("resetting controller");
  log_of_nvme("failed to connect queue: 0 ret=16770");
  assert_int_equal(remove_nvme(), REMOVAL_GIVEN_UP);
}

static void nfs_write(void) { nfs.writes++; }
static void nfs_df(void) { nfs.statfs++; }
static void nfs_pod_works(void) { nfs.pods += 2; }

static void nfs_fail(void) {
  nfs.writes++;
  nfs.failed_writes++;
}

TEST(nfs_stalls_though_df_has_its_answers) {
  add_nfs();
  nfs.waiting = 1;
  check("wwwwwwwwww", nfs_write);
  check("???????SS", nfs_df);
  check("w", nfs_write);
  check("???????SS", NULL);
}

TEST(a_pods_requests_do_not_stall_an_idle_nfs_mount) {
  add_nfs();
  nfs.waiting = 1;
  check("??????????", nfs_pod_works);
}

static void set_task(const char *queue) {
  put_text("sys/kernel/debug/sunrpc/rpc_clnt/1a/tasks",
           "7 0880 0 0x1a 0x9 0 ops nfsv4 WRITE a:call_status q:%s\n"
           "8 0880 0 0x1a 0x0 0 ops nfsv4 WRITE a:call_status q:none",
           queue);
}

TEST(nfs_stalls_beside_a_busy_mount_if_the_request_is_its_own) {
  add_nfs();
  put_link("../../../kernel/sunrpc/rpc-clients/clnt-26",
           "sys/fs/nfs/0:45/nfs_client");
  nfs.waiting = 1;
  set_task("RPCSEC_GSS upcall waitq");
  check("??????????", nfs_pod_works);
  set_task("xprt_pending");
  check("???????SS", nfs_pod_works);
  set_task("delayq");
  check("SS", nfs_pod_works);
  check("ww", nfs_write);
}

static void nfs_put_off(void) {
  nfs.waiting = 0;
  nfs.put_off = 1;
  nfs.refusals++;
}

TEST(an_nfs_stall_outlasts_its_timeout_and_a_restart_of_either_end) {
  add_nfs();
  nfs.waiting = 1;
  check("????????S", NULL);
  nfs.reconnects++;
  check("SS", nfs_put_off);
  check("SS", NULL);

  restart_source();
  check("????????S", nfs_put_off);
  nfs.restarts++;
  check("SS", nfs_put_off);
  nfs.put_off = 0;
  check("w", nfs_write);
}

TEST(requests_that_are_put_off_in_a_grace_period_do_not_stall) {
  add_nfs();
  nfs.reconnects++;
  nfs.restarts++;
  check("????????????", nfs_put_off);
  storage_time += 120 * SECOND;
  check("F???????S", nfs_put_off);
}

TEST(nfs_writes_fail_but_not_in_a_grace_period) {
  add_nfs();
  check("FF", nfs_fail);
  check("i", nfs_df);
  check("w", nfs_write);
  nfs.reconnects++;
  check("???", nfs_fail);
  storage_time += 120 * SECOND;
  check("F", nfs_fail);
}

TEST(without_sysfs_an_nfs_session_is_up_only_on_evidence) {
  add_nfs();
  take_away("sys/kernel/sunrpc");
  assert_int_equal(read_only_session()->status, SESSION_IDLE);
  nfs_write();
  publish_nfs();
  take_away("sys/kernel/sunrpc");
  assert_int_equal(read_only_session()->status, SESSION_UP);
  storage_time += 2 * SECOND;
  assert_int_equal(read_only_session()->status, SESSION_IDLE);
}

static int forbid_mountstats(const char *path) {
  assert_null(strstr(path, "mountstats"));
  return 0;
}

TEST(an_idle_nfs_mount_costs_no_list_of_all_mounts) {
  add_nfs();
  fake_root.on_open = forbid_mountstats;
  check("ii", NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_slow_disk_never_stalls),
      CASE(a_stall_outlasts_timeouts_and_resets),
      CASE(writes_stall_while_reads_go_on),
      CASE(the_kernel_may_move_requests_to_an_idle_path),
      CASE(requests_that_hang_on_the_second_path_too_are_stalled),
      CASE(only_a_write_shows_that_writes_work_again),
      CASE(one_bad_sector_is_not_a_failing_volume),
      CASE(errors_go_on_while_the_log_leaves_them_out),
      CASE(errors_for_want_of_a_path_do_not_count),
      CASE(only_the_kernels_own_records_of_reads_and_writes_count),
      CASE(without_the_log_scsi_still_counts_its_errors),
      CASE(a_session_that_cannot_send_its_pings_is_down),
      CASE(a_refusal_is_told_once),
      CASE(a_controller_was_given_up_if_no_next_try_was_announced),
      CASE(nfs_stalls_beside_a_busy_mount_if_the_request_is_its_own),
      CASE(an_nfs_stall_outlasts_its_timeout_and_a_restart_of_either_end),
      CASE(requests_that_are_put_off_in_a_grace_period_do_not_stall),
      CASE(nfs_stalls_though_df_has_its_answers),
      CASE(a_pods_requests_do_not_stall_an_idle_nfs_mount),
      CASE(nfs_writes_fail_but_not_in_a_grace_period),
      CASE(without_sysfs_an_nfs_session_is_up_only_on_evidence),
      CASE(an_idle_nfs_mount_costs_no_list_of_all_mounts),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
