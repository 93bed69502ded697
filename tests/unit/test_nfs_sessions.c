/* The reader of NFS mounts and their transports. */
#include "storage_rig.h"

#include "../../plugin/source/sysfs.h"

#define SWITCHES "sys/kernel/sunrpc/xprt-switches/"
#define MOUNT(device, folder, source, options)                                 \
  "36 25 " device " / " folder " rw shared:1 - nfs4 " source " rw," options "\n"
#define OVER_RDMA "proto=rdma,port=20049,clientaddr=192.0.2.1,addr=192.0.2.7"
#define DATA MOUNT("0:45", "/data", "server:/data", OVER_RDMA)

#define CONNECTED "state= CONNECTED   BOUND"
#define CONNECTING "state=LOCKED  CONNECTING  BOUND"
#define CLOSED "state=    BOUND"

static void set_mounts(const char *table) {
  put_file("", "sys/module/rpcrdma/refcnt");
  put_file(table, "proc/self/mountinfo");
  fake_root.have_mounts_changed = true;
}

/* In sysfs a later folder has a higher inode, which no other file system
 * promises. So a folder is the lowest of a stock that is made beforehand. */
static void put_younger_folder(const char *path) {
  char lowest[32] = "";
  uint64_t inode = UINT64_MAX;
  struct sysfs_list stock;

  sysfs_list_open(&stock, AT_FDCWD, "stock");
  for (int i = 0; stock.folder < 0 && i < 8; i++)
    put_file("", "stock/%d/dstaddr", i);
  sysfs_list_close(&stock);
  sysfs_list_open(&stock, AT_FDCWD, "stock");
  while (sysfs_list_next(&stock))
    if (stock.inode < inode) {
      inode = stock.inode;
      snprintf(lowest, sizeof lowest, "stock/%.8s", stock.name);
    }
  sysfs_list_close(&stock);
  assert_int_equal(rename(lowest, path), 0);
}

static void set_queue(int in_switch, int requests) {
  char text[64];

  snprintf(text, sizeof text, "num_xprts=1\nqueue_len=%d", requests);
  put_file(text, SWITCHES "switch-%d/xprt_switch_info", in_switch);
}

static void set_info(int in_switch, int number, const char *text) {
  put_file(text, SWITCHES "switch-%d/xprt-%d-rdma/xprt_info", in_switch,
           number);
}

static void set_state(int in_switch, int number, const char *state) {
  put_file(state, SWITCHES "switch-%d/xprt-%d-rdma/xprt_state", in_switch,
           number);
  set_info(in_switch, number,
           strcmp(state, CONNECTED) == 0 ? "min_num_slots=0\ntasks_queuelen=0"
                                         : "<closed>");
}

static void add_transport(int in_switch, int number, const char *address,
                          const char *state) {
  char path[128];

  set_queue(in_switch, 0);
  snprintf(path, sizeof path, SWITCHES "switch-%d/xprt-%d-rdma", in_switch,
           number);
  put_younger_folder(path);
  put_file(address, "%s/dstaddr", path);
  set_state(in_switch, number, state);
}

static void mount_on_two_addresses(void) {
  set_mounts(DATA);
  add_transport(0, 5, "192.0.2.7", CONNECTED);
  add_transport(0, 1, "192.0.2.8", CONNECTED);
}

TEST(only_mounts_over_rdma_are_sessions_even_with_no_transport_in_sight) {
  set_mounts("22 1 8:1 / / rw - ext4 /dev/sda rw\n"
             "23 1 0:9 / /proc/fs/nfsd rw - nfsd nfsd rw\n"
             "24 1 0:44 / /tcp rw - nfs4 server:/ rw,proto=tcp,addr=192.0.2.7\n"
             "25 1 0:45 / /a\\040b\\134 rw - nfs s:/c\\040d "
             "rw,proto=rdma6,addr=fe80::7%1");
  expect_sessions("/a b\\ [fe80::7]:20049 idle");
  assert_string_equal(read_only_session()->target, "s:/c d");
  assert_string_equal(read_only_session()->state, "unknown");
  assert_string_equal(read_only_session()->zone, "lo");
  set_mounts("");
  expect_sessions("");
}

TEST(each_address_is_a_path_from_when_it_appears) {
  set_mounts(DATA);
  add_transport(0, 5, "192.0.2.7", CONNECTED);
  expect_sessions("/data 192.0.2.7:20049 up");
  add_transport(0, 1, "192.0.2.8", CONNECTING);
  expect_sessions("/data 192.0.2.7:20049 up; /data 192.0.2.8:20049 down");
  expect_volumes(
      "/data: 192.0.2.7 rdma CONNECTED usable, 192.0.2.8 rdma CONNECTING down");
  set_state(0, 1, CLOSED " OFFLINE");
  expect_sessions("/data 192.0.2.7:20049 up; /data 192.0.2.8:20049 down");
  set_state(0, 1, CONNECTED " OFFLINE");
  expect_volumes(
      "/data: 192.0.2.7 rdma CONNECTED usable, 192.0.2.8 rdma OFFLINE standby");
}

TEST(a_mount_has_only_the_switches_that_began_at_its_address) {
  set_mounts(
      DATA MOUNT("0:46", "/home", "other:/", "proto=rdma,addr=192.0.2.8"));
  add_transport(0, 0, "192.0.2.7", CONNECTED);
  add_transport(1, 2, "192.0.2.8", CONNECTED);
  add_transport(1, 1, "192.0.2.7", CONNECTING);
  expect_sessions("/data 192.0.2.7:20049 up; /home 192.0.2.7:2049 down; /home "
                  "192.0.2.8:2049 up");
}

static void mount_on_two_ports(void) {
  set_mounts(DATA MOUNT("0:46", "/two", "server:/two",
                        "proto=rdma,port=20050,addr=192.0.2.7"));
  add_transport(0, 0, "192.0.2.7", CONNECTED);
  set_info(0, 0, "min_num_slots=0\ndst_port=20049");
}

TEST(a_mount_on_another_port_fails_alone) {
  mount_on_two_ports();
  add_transport(1, 1, "192.0.2.7", CONNECTING);
  expect_sessions("/data 192.0.2.7:20049 up; /two 192.0.2.7:20050 down");
  set_state(1, 1, CONNECTED);
  set_info(1, 1, "min_num_slots=0\ndst_port=20050");
  set_state(0, 0, CONNECTING);
  expect_sessions("/data 192.0.2.7:20049 down; /two 192.0.2.7:20050 up");
}

TEST(a_mount_on_another_port_may_share_the_first_ones_transport) {
  mount_on_two_ports();
  expect_sessions("/data 192.0.2.7:20049 up; /two 192.0.2.7:20050 up");
  set_state(0, 0, CONNECTING);
  expect_sessions("/data 192.0.2.7:20049 down; /two 192.0.2.7:20050 down");
}

static int forbid_switch_info(const char *path) {
  assert_null(strstr(path, "xprt_switch_info"));
  return 0;
}

TEST(one_of_several_transports_to_an_address_may_reconnect) {
  set_mounts(DATA);
  add_transport(0, 0, "192.0.2.7", CONNECTING);
  add_transport(0, 1, "192.0.2.7", CONNECTED);
  add_transport(0, 2, "192.0.2.7", CLOSED);
  set_queue(0, 9);
  fake_root.on_open = forbid_switch_info;
  expect_sessions("/data 192.0.2.7:20049 up");
  assert_int_equal(read_only_session()->queues, 3);
  set_state(0, 1, CLOSED);
  expect_sessions("/data 192.0.2.7:20049 down");
}

TEST(a_closed_transport_is_down_only_while_requests_wait_for_it) {
  mount_on_two_addresses();
  set_state(0, 1, CLOSED);
  set_info(0, 5, "min_num_slots=0\ntasks_queuelen=3");
  set_queue(0, 3);
  expect_volumes(
      "/data: 192.0.2.7 rdma CONNECTED usable, 192.0.2.8 rdma idle usable");
  set_queue(0, 4);
  expect_sessions("/data 192.0.2.7:20049 up; /data 192.0.2.8:20049 down");
  set_state(0, 5, CLOSED);
  expect_sessions("/data 192.0.2.7:20049 down; /data 192.0.2.8:20049 down");
  set_queue(0, 0);
  expect_sessions("/data 192.0.2.7:20049 idle; /data 192.0.2.8:20049 idle");
}

TEST(binds_are_one_volume_under_the_oldest_name) {
  add_transport(0, 0, "192.0.2.7", CONNECTED);
  set_mounts(DATA MOUNT("0:45", "/a", "server:/data", OVER_RDMA)
                 MOUNT("0:45", "/pod", "server:/data/sub", OVER_RDMA));
  expect_sessions("/data 192.0.2.7:20049 up");
  expect_volumes("/data: 192.0.2.7 rdma CONNECTED usable");
  const string_list *mounts =
      &read_storage()->storage.volumes.items[0].usage.mounts;
  assert_int_equal(mounts->count, 3);
  assert_string_equal(mounts->items[0], "/a");
}

TEST(other_exports_and_other_file_systems_are_no_binds) {
  set_mounts(DATA MOUNT("0:45", "/two", "server:/data2", OVER_RDMA)
                 MOUNT("0:46", "/sub", "server:/data/sub", OVER_RDMA));
  expect_sessions("/data 192.0.2.7:20049 idle; /sub 192.0.2.7:20049 idle; /two "
                  "192.0.2.7:20049 idle");
}

static void list_servers(void) {
  put_file("NV SERVER   PORT USE HOSTNAME\n"
           "v4 c0000209 4e51   1 filer\n"
           "v3 c0000209  801   1 filer-over-tcp\n"
           "v4 20010db8000000000000000000000009 4e52   1 2001:db8::9",
           "proc/self/net/nfsfs/servers");
}

TEST(a_server_with_no_mount_in_sight_is_a_session_and_no_volume) {
  set_mounts("");
  list_servers();
  add_transport(0, 0, "192.0.2.9", CLOSED);
  set_queue(0, 1);
  assert_string_equal(read_only_session()->target, "filer");
  add_transport(1, 1, "2001:db8::9", CONNECTED);
  expect_sessions("nfs:192.0.2.9 192.0.2.9:20049 down; nfs:2001:db8::9 "
                  "[2001:db8::9]:20050 up");
  expect_volumes("");
}

static void add_process(unsigned pid, unsigned started, const char *namespace,
                        const char *mounts) {
  char text[256];

  snprintf(text, sizeof text, "proc/%u/ns/mnt", pid);
  put_link(namespace, text);
  snprintf(text, sizeof text,
           "%u (p) S 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 %u 0 0 0 0 0 0 0 0 0 "
           "0 0 0 0 0 0 17",
           pid, started);
  put_file(text, "proc/%u/task/%u/stat", pid, pid);
  put_file(mounts, "proc/%u/mountinfo", pid);
}

static void hide_a_mount(void) {
  set_mounts("");
  put_link("mnt:[1]", "proc/self/ns/mnt");
  put_file("NV SERVER   PORT DEV\nv4 c0000207 4e51 0:45 1:0 no",
           "proc/self/net/nfsfs/volumes");
}

TEST(a_containers_mount_is_named_by_its_oldest_process) {
  hide_a_mount();
  add_process(5, 300, "mnt:[2]", DATA);
  add_process(7, 200, "mnt:[2]", DATA);
  add_process(3, 250, "mnt:[3]", DATA);
  expect_sessions("/proc/7/root/data 192.0.2.7:20049 idle");
  expect_recovery_from_each_failure();

  take_away("proc/7");
  expect_sessions("/proc/3/root/data 192.0.2.7:20049 idle");
  put_file(MOUNT("0:45", "/new", "server:/new", OVER_RDMA), "proc/3/mountinfo");
  expect_sessions("/proc/3/root/new 192.0.2.7:20049 idle");
  put_file("", "proc/3/mountinfo");
  expect_sessions("/proc/5/root/data 192.0.2.7:20049 idle");
  set_mounts(DATA);
  expect_sessions("/data 192.0.2.7:20049 idle");
}

static unsigned searches;

static int count_searches(const char *path) {
  searches += strcmp(path, "/proc") == 0;
  return 0;
}

TEST(a_mount_that_is_nowhere_is_searched_for_less_and_less) {
  hide_a_mount();
  fake_root.on_open = count_searches;
  for (int i = 0; i < 100; i++)
    expect_sessions("");
  assert_in_range(searches, 2, 10);

  add_process(7, 200, "mnt:[2]", DATA);
  storage_time += 100 * SECOND;
  expect_sessions("/proc/7/root/data 192.0.2.7:20049 idle");
  searches = 0;
  storage_time += 1000 * SECOND;
  read_storage();
  assert_int_equal(searches, 0);
}

TEST(a_back_channel_is_no_session_and_does_not_speak_for_one) {
  set_mounts(DATA);
  list_servers();
  add_transport(0, 0, "192.0.2.7", CLOSED);
  add_transport(1, 1, "192.0.2.7", CONNECTED);
  add_transport(2, 2, "192.0.2.9", CONNECTED);
  set_info(1, 1, "min_num_slots=2");
  set_info(2, 2, "min_num_slots=2");
  add_transport(3, 3, "192.0.2.100", CLOSED);
  set_queue(3, 1);
  expect_sessions("/data 192.0.2.7:20049 idle");
}

TEST(a_transport_that_is_being_destroyed_is_no_failure) {
  mount_on_two_addresses();
  put_file("<closed>", SWITCHES "switch-0/xprt-1-rdma/dstaddr");
  expect_sessions("/data 192.0.2.7:20049 up");
  take_away(SWITCHES "switch-0/xprt-1-rdma/dstaddr");
  expect_sessions("/data 192.0.2.7:20049 up");
}

static int fail_one_state(const char *path) {
  return strcmp(path, "xprt-9-rdma/xprt_state") == 0 ? EIO : 0;
}

TEST(an_unreadable_switch_leaves_the_sessions_unreadable) {
  set_mounts(DATA);
  add_transport(0, 0, "192.0.2.7", CONNECTED);
  add_transport(1, 9, "192.0.2.7", CONNECTING);
  expect_sessions("/data 192.0.2.7:20049 down");
  fake_root.on_open = fail_one_state;
  assert_contains(read_storage()->fault, "cannot read NFS sessions");
  assert_string_equal(sessions_as_text(read_storage()),
                      "/data 192.0.2.7:20049 unreadable");
}

TEST(no_failure_outlasts_its_read) {
  mount_on_two_addresses();
  list_servers();
  add_transport(1, 2, "192.0.2.9", CLOSED);
  set_queue(1, 1);
  expect_recovery_from_each_failure();
}

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(only_mounts_over_rdma_are_sessions_even_with_no_transport_in_sight),
      CASE(each_address_is_a_path_from_when_it_appears),
      CASE(a_mount_has_only_the_switches_that_began_at_its_address),
      CASE(a_mount_on_another_port_fails_alone),
      CASE(a_mount_on_another_port_may_share_the_first_ones_transport),
      CASE(one_of_several_transports_to_an_address_may_reconnect),
      CASE(a_closed_transport_is_down_only_while_requests_wait_for_it),
      CASE(binds_are_one_volume_under_the_oldest_name),
      CASE(other_exports_and_other_file_systems_are_no_binds),
      CASE(a_server_with_no_mount_in_sight_is_a_session_and_no_volume),
      CASE(a_containers_mount_is_named_by_its_oldest_process),
      CASE(a_mount_that_is_nowhere_is_searched_for_less_and_less),
      CASE(a_back_channel_is_no_session_and_does_not_speak_for_one),
      CASE(a_transport_that_is_being_destroyed_is_no_failure),
      CASE(an_unreadable_switch_leaves_the_sessions_unreadable),
      CASE(no_failure_outlasts_its_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
