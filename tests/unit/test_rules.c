/* What rules match, and how their files are followed. */
#include "rig.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool matches(const char *keys, struct model_id id) {
  char yaml[256];

  rig_teardown(NULL);
  rig_setup(NULL);
  if (id.thread)
    id.thread = start_process("fifteen-bytes-long");
  model_add_id(model_add_device("mlx5_3", 1), id);
  snprintf(yaml, sizeof yaml, "rules: [{service: hit, %s}]", keys);
  rig_write_rules(yaml);
  rig_read();
  assert_value("host/errors-rules", 0);
  return value_of("service-hit/objects-total") == 1;
}

TEST(names_match_as_globs) {
  const struct model_id module = CONNECTED(.module = "nvme_rdma");
  const struct model_id process = CONNECTED(.thread = 1);

  assert_true(matches("module: nvme-rdma", module));
  assert_true(matches("module: '[m-o]vme-*'", module));
  assert_true(matches("module: a_b", CONNECTED(.module = "a-b")));
  assert_false(matches("module: nvme", module));
  assert_false(matches("module: '*'", process));
  assert_true(matches("process: 'fif*'", process));
  assert_true(matches("process: fifteen-bytes-long-and-more", process));
  assert_false(matches("process: fifteen_bytes_l", process));
  assert_false(matches("process: '*'", module));
  assert_false(matches("process: '*'", CONNECTED()));
  assert_true(matches("cgroup: '/*'", process));
  assert_false(matches("cgroup: '/no/such/*'", process));
  assert_false(matches("cgroup: '*'", module));
  assert_true(matches("device: 'mlx5_[0-3]'", module));
  assert_false(matches("device: mlx5", module));
}

TEST(ports_spaces_and_roles_match) {
  const struct model_id id = CONNECTED(.space = MODEL_UDP, .local_port = 4430,
                                       .remote = "192.0.2.2", .remote_port = 7);

  assert_true(matches("port_space: UDP", id));
  assert_false(matches("port_space: [tcp, ib, ipoib, sdp]", id));
  assert_true(matches("local_port: 4420-4430, remote_port: [6, 7]", id));
  assert_false(matches("local_port: 4420-4429, remote_port: 7", id));
  assert_false(matches("local_port: 4430, remote_port: 8", id));
  assert_false(matches("remote_port: 0-65535", ID(.state = CM_LISTEN)));
  assert_true(matches("role: client", id));
  assert_false(matches("role: server", id));
}

static bool peer_matches(const char *prefix, const char *remote) {
  char keys[128];
  snprintf(keys, sizeof keys, "remote_address: '%s'", prefix);
  return matches(keys, CONNECTED(.remote = remote));
}

TEST(addresses_match_by_prefix) {
  assert_true(peer_matches("10.20.0.0/14", "10.23.255.1"));
  assert_false(peer_matches("10.20.0.0/14", "10.24.0.1"));
  assert_true(peer_matches("10.20.0.1", "::ffff:10.20.0.1"));
  assert_false(peer_matches("10.20.0.1", "10.20.0.2"));
  assert_false(peer_matches("0.0.0.0/0", "2001:db8::1"));
  assert_false(peer_matches("0.0.0.0/0", NULL));
  assert_false(peer_matches("::/0", "10.20.0.1"));
  assert_true(peer_matches("2001:db8::/32", "2001:db8:1::1"));
  assert_true(peer_matches("fe80::/10", "ib:fe80::2:c903:1:2"));
  assert_true(matches("local_address: 192.0.2.0/24", CONNECTED()));
}

TEST(an_address_may_have_a_port) {
  const struct model_id id =
      CONNECTED(.remote = "2001:db8::1", .remote_port = 4420);

  assert_true(matches("remote_address: '[2001:db8::1]:4420'", id));
  assert_true(matches("remote_address: '[2001:db8::1]'", id));
  assert_false(matches("remote_address: '[2001:db8::1]:4421'", id));
  assert_false(matches("remote_address: '[2001:db8::1]:0'", id));
  assert_false(matches("remote_address: '2001:db8::1:4420'", id));
  assert_true(matches("local_address: '192.0.2.1:0'", id));
  assert_false(matches("local_address: '192.0.2.1:4420'", id));
}

TEST(every_builtin_service_has_its_owner) {
  static const struct {
    const char *module, *client, *server;
  } owners[] = {
      {"nvme_rdma", "nvmeof-host", NULL},
      {"nvmet_rdma", "nvmeof-target", NULL},
      {"ib_iser", "iser-initiator", NULL},
      {"ib_isert", "iser-target", NULL},
      {"isert_scst", "iser-target", NULL},
      {"ib_srp", "srp-initiator", NULL},
      {"ib_srpt", "srp-target", NULL},
      {"rpcrdma", "nfs-client", "nfs-server"},
      {"cifs", "smb-client", NULL},
      {"ksmbd", "smb-server", NULL},
      {"smbdirect", "smb-client", "smb-server"},
      {"rtrs_client", "rtrs-client", NULL},
      {"rtrs_server", "rtrs-server", NULL},
      {"rds_rdma", "rds", NULL},
      {"ib_sdp", "sdp", NULL},
      {"9pnet_rdma", "9p", NULL},
      {"ko2iblnd", "lustre", NULL},
      {"in_kernel_ko2iblnd", "lustre", NULL},
      {"beegfs", "beegfs", NULL},
      {"drbd_transport_rdma", "drbd", NULL},
  };
  struct model_device *device = model_add_device("dev", 1);
  char name[128];

  for (size_t i = 0; i < LENGTH(owners); i++) {
    model_remove_ids(device, 0, device->id_count);
    model_add_id(device,
                 CONNECTED(.module = owners[i].module, .local_port = 1));
    model_add_id(device, ID(.state = CM_LISTEN, .module = owners[i].module));
    rig_read();
    snprintf(name, sizeof name, "service-%s/current_connections-connect",
             owners[i].client);
    assert_value(name, 1);
    snprintf(name, sizeof name, "service-%s/current_connections-listen",
             owners[i].server ? owners[i].server : owners[i].client);
    assert_value(name, 1);
  }
}

static void add_nvme_id(void) {
  model_add_id(model_add_device("dev", 1), CONNECTED(.module = "nvme_rdma"));
}

TEST(builtin_rules_can_be_turned_off) {
  rig.settings.builtin_rules = false;
  add_nvme_id();
  rig_read();
  assert_value("service-other/objects-total", 1);
}

TEST(an_edit_is_seen_though_size_and_time_stay) {
  const struct timespec fixed[2] = {{1, 0}, {1, 0}};
  add_nvme_id();
  rig_write_rules("rules: [{service: aaa}, {service: never}]");
  utimensat(AT_FDCWD, rig.rules_path, fixed, 0);
  rig_read();
  assert_value("service-aaa/objects-total", 1);

  rig_write_rules("rules: [{service: bbb}, {service: never}]");
  utimensat(AT_FDCWD, rig.rules_path, fixed, 0);
  rig_read();
  assert_value("service-bbb/objects-total", 1);
  assert_value("service-bbb/connections-opened", 0);
}

TEST(a_bad_edit_leaves_the_last_good_rules) {
  add_nvme_id();
  rig_write_rules("rules: [{service: broken, prcess: x}]");
  rig_read();
  assert_value("service-nvmeof-host/objects-total", 1);

  rig_write_rules("rules: [{service: good}]");
  rig_read();
  rig_write_rules("rules: [{service: broken, prcess: x}]");
  for (int i = 0; i < 3; i++)
    rig_read();
  assert_value("service-good/objects-total", 1);
  assert_value("host/errors-rules", 4);
  assert_int_equal(rig.error_lines, 2);
  assert_contains(rig.last_line, ":1:27: unknown key \"prcess\"");
}

/* Writes a rule, and a comment that brings the file to this size. */
static void write_rule_of_size(const char *service, size_t size) {
  char yaml[8192 + 1];
  int length = snprintf(yaml, sizeof yaml, "rules: [{service: %s}] ", service);

  memset(yaml + length, '#', sizeof yaml - (size_t)length);
  yaml[size] = '\0';
  rig_write_rules(yaml);
}

TEST(a_file_caught_half_written_does_not_become_the_last_good_one) {
  add_nvme_id();
  rig_write_rules("rules: [{service: good}]");
  rig_read();

  for (size_t size = 0; size <= 8192; size += 4096) {
    write_rule_of_size("half", size);
    rig_read();
    assert_value("service-good/objects-total", 1);
    rig_write_rules("rules: [");
    rig_read();
    assert_value("service-good/objects-total", 1);
  }
}

TEST(a_file_that_only_looks_half_written_counts_from_its_second_read) {
  add_nvme_id();
  write_rule_of_size("first", 4096);
  rig_read();
  assert_value("service-first/objects-total", 1);

  write_rule_of_size("second", 8192);
  rig_read();
  rig_read();
  assert_value("service-second/objects-total", 1);

  rig_write_rules("");
  rig_read();
  rig_read();
  assert_value("service-nvmeof-host/objects-total", 1);
  assert_value("host/errors-rules", 0);
}

static void assert_unreadable(const char *cause) {
  long long errors = value_of("host/errors-rules");
  rig_read();
  assert_value("host/errors-rules", errors + 1);
  assert_value("service-good/objects-total", 1);
  assert_contains(rig.last_line, rig.rules_path);
  assert_contains(rig.last_line, cause);
  remove(rig.rules_path);
}

TEST(what_is_no_rules_file_is_refused) {
  add_nvme_id();
  rig_write_rules("rules: [{service: good}]");
  rig_read();

  assert_int_equal(truncate(rig.rules_path, MAX_RULES_FILE_SIZE + 1), 0);
  assert_unreadable(":1:1: cannot read the file: it is larger than 1 MiB");
  assert_unreadable("No such file");
  assert_int_equal(mkdir(rig.rules_path, 0700), 0);
  assert_unreadable("Is a directory");
  assert_int_equal(mkfifo(rig.rules_path, 0600), 0);
  assert_unreadable("not a regular file");
  assert_int_equal(symlink(rig.rules_path, rig.rules_path), 0);
  assert_unreadable("symbolic links");
  assert_int_equal(symlink("/dev/zero", rig.rules_path), 0);
  assert_unreadable("not a regular file");
}

TEST(the_default_file_under_sysconfdir_counts_while_it_exists) {
  char folder[] = "/tmp/rdma_cm-sysconf-XXXXXX";
  const struct settings settings = settings_default();
  struct rule_files *files = rule_files_new(&settings);
  struct error error;

  assert_non_null(mkdtemp(folder));
  assert_int_equal(chdir(folder), 0);
  rig_write_rules("rules: [{service: own}]");
  assert_int_equal(symlink(rig.rules_path, "rdma_cm.yaml"), 0);
  assert_int_equal(rule_files_refresh(files, &error), 0);
  assert_string_equal(rule_files_set(files)->rules.items[0].service->name,
                      "own");

  assert_int_equal(remove("rdma_cm.yaml"), 0);
  assert_int_equal(rule_files_refresh(files, &error), 0);
  assert_int_equal(rule_files_refresh(files, &error), 0);
  assert_string_not_equal(rule_files_set(files)->rules.items[0].place.file,
                          "rdma_cm.yaml");
  rule_files_free(files);
  assert_int_equal(chdir("/") || rmdir(folder), 0);
}

TEST(a_warning_is_logged_once_and_the_rules_are_used) {
  add_nvme_id();
  rig_write_rules("rules: [{service: all}, {service: hidden}]");
  rig_read();
  rig_read();
  assert_value("service-all/objects-total", 1);
  assert_value("host/errors-rules", 0);
  assert_int_equal(rig.warning_lines, 1);
  assert_contains(rig.last_line, ":1:25: warning: this rule never applies");
}

TEST(neighbours_that_differ_in_one_key_are_told_apart) {
  const struct model_id plain = CONNECTED(.module = "m", .remote = "192.0.2.2");
  struct model_id odd[] = {plain, plain, plain, plain, plain};
  struct model_device *device = model_add_device("dev", 1);

  odd[0].local_port = odd[1].remote_port = 7;
  odd[2].local = odd[3].remote = "192.0.2.7";
  odd[4].space = MODEL_UDP;
  for (size_t i = 0; i < LENGTH(odd); i++) {
    model_add_id(device, plain);
    model_add_id(device, odd[i]);
  }
  rig_write_rules("rules: [{service: s, local_port: 7},"
                  " {service: s, remote_port: 7},"
                  " {service: s, local_address: 192.0.2.7},"
                  " {service: s, remote_address: 192.0.2.7},"
                  " {service: s, port_space: udp}]");
  rig_read();
  assert_value("service-s/objects-total", LENGTH(odd));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(names_match_as_globs),
      RIG_TEST(ports_spaces_and_roles_match),
      RIG_TEST(addresses_match_by_prefix),
      RIG_TEST(an_address_may_have_a_port),
      RIG_TEST(every_builtin_service_has_its_owner),
      RIG_TEST(builtin_rules_can_be_turned_off),
      RIG_TEST(an_edit_is_seen_though_size_and_time_stay),
      RIG_TEST(a_bad_edit_leaves_the_last_good_rules),
      RIG_TEST(a_file_caught_half_written_does_not_become_the_last_good_one),
      RIG_TEST(a_file_that_only_looks_half_written_counts_from_its_second_read),
      RIG_TEST(what_is_no_rules_file_is_refused),
      RIG_TEST(the_default_file_under_sysconfdir_counts_while_it_exists),
      RIG_TEST(a_warning_is_logged_once_and_the_rules_are_used),
      RIG_TEST(neighbours_that_differ_in_one_key_are_told_apart),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
