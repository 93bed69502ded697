/* Which subjects and series are sent, and under what names. */
#include "rig.h"

static struct error error;

static void add_listener_and_two_connections(const char *name, uint32_t port) {
  struct model_device *device = model_add_device(name, 2);
  model_add_id(device, (struct model_id){.state = CM_LISTEN,
                                         .module = "nvmet_rdma",
                                         .local_port = 4420});
  for (int i = 0; i < 2; i++)
    model_add_id(device, CONNECTED(.module = "nvmet_rdma", .local_port = 4420,
                                   .remote = "192.0.2.9"))
        ->port = port;
}

TEST(iwarp_beside_infiniband) {
  add_listener_and_two_connections("cxgb4_0", 2);
  add_listener_and_two_connections("mlx4_0", 1);
  kernel.devices[0]->protocol = "iw";
  kernel.devices[1]->protocol = "ib";
  rig_read();

  assert_value("host/objects-devices", 2);
  assert_value("host/objects-total", 6);
  assert_value("host/objects-peers", 1);
  assert_value("port-cxgb4_0-any/current_connections-listen", 1);
  assert_value("port-cxgb4_0-1/objects-total", 0);
  assert_value("port-cxgb4_0-2/current_connections-connect", 2);
  assert_value("port-mlx4_0-any/current_connections-listen", 1);
  assert_value("port-mlx4_0-1/current_connections-connect", 2);
  assert_value("port-mlx4_0-2/objects-total", 0);
  assert_value("service-nvmeof-target/current_connections-listen", 2);
  assert_value("module-nvmet_rdma/objects-ps-tcp", 6);
  assert_value("device-mlx4_0/objects-res-cm_id", 3);
}

TEST(a_device_with_512_ports) {
  model_add_id(model_add_device("dev", 512), CONNECTED())->port = 512;
  rig_read();
  assert_int_equal(count_values("port-*/objects-total"), 512);
  assert_value("port-dev-512/objects-total", 1);
  assert_int_equal(kernel.dumps, 1);
}

TEST(a_host_with_275_devices) {
  for (int i = 0; i < 275; i++) {
    char name[32];
    snprintf(name, sizeof name, "mlx5_%d", i);
    model_add_id(model_add_device(name, 1), CONNECTED());
  }
  rig_read();
  assert_value("host/objects-devices", 275);
  assert_value("host/objects-total", 275);
  assert_value("port-mlx5_274-1/objects-total", 1);
}

TEST(what_a_later_kernel_adds_is_still_counted) {
  struct model_device *device = model_add_device("dev", 1);
  kernel.adds_noise = true;
  model_add_id(device, ID(.state = 11));
  model_add_id(device, ID(.state = 99, .space = 0x999));
  rig_read();
  assert_value("host/objects-total", 2);
  assert_value("host/current_connections-addrinfo_query", 1);
  assert_value("host/current_connections-unknown", 1);
  assert_value("host/objects-ps-unknown", 1);
  assert_value("device-dev/objects-res-new_kind", 5);
}

TEST(a_host_without_rdma_sends_zeros_and_logs_once) {
  kernel.has_no_rdma = true;
  rig_read();
  rig_read();
  assert_int_equal(count_values("host/current_connections-*"), 11);
  assert_int_equal(count_values("host/objects-ps-*"), 4);
  assert_int_equal(count_values("host/*"), 32);
  assert_int_equal(count_values("*"), 32);
  assert_int_equal(sum_values("*/[!d]*"), 0);
  assert_int_equal(rig.info_lines, 1);
  assert_int_equal(rig.error_lines, 0);

  kernel.has_no_rdma = false;
  model_add_id(model_add_device("late", 1), CONNECTED());
  rig_read();
  assert_value("port-late-1/objects-total", 1);
  assert_value("host/connections-opened", 1);
}

TEST(pinned_services_are_sent_before_they_have_ids) {
  rig_set("AlwaysReport", "nfs-server");
  rig_write_rules("rules: [{service: mine, process: x}]");
  rig_read();
  assert_int_equal(count_values("service-*"), 8);
  assert_value("service-mine/objects-total", 0);
  assert_value("service-mine/current_connections-connect", 0);
  assert_value("service-nfs-server/current_connections-listen", 0);
}

TEST(a_service_outlasts_its_owner) {
  struct model_device *device = model_add_device("dev", 1);
  model_add_id(device, CONNECTED(.module = "nvme_rdma"));
  rig_read();
  assert_value("service-nvmeof-host/connections-opened", 0);
  assert_value("service-nvmeof-host/current_connections-listen", ABSENT);

  model_remove_ids(device, 0, 1);
  rig_read();
  rig_read_after(3590);
  assert_value("module-nvme_rdma/current_connections-connect", 0);
  rig_read_after(10);
  assert_int_equal(count_values("module-*"), 0);
  assert_value("service-nvmeof-host/current_connections-connect", 0);
  assert_value("service-nvmeof-host/connections-closed", 1);
}

TEST(a_service_that_no_rule_names_any_more_ends) {
  rig_write_rules("rules: [{service: mine}]");
  rig_read();
  rig_write_rules("rules: []");
  rig_read();
  assert_value("service-mine/objects-total", 0);
  rig_read_after(3600);
  assert_int_equal(count_values("service-*"), 0);
}

TEST(after_a_rename_the_old_name_is_gone) {
  struct model_device *device = model_add_device("old", 1);
  rig_write_rules("rules: [{service: renamed, device: new}]");
  model_add_id(device, CONNECTED());
  rig_read();
  snprintf(device->name, sizeof device->name, "new");
  rig_read();
  assert_value("port-old-1/objects-total", 0);
  assert_value("device-old/objects-res-cm_id", 0);
  assert_value("port-new-1/objects-total", 1);
  assert_value("service-renamed/objects-total", 1);
  assert_value("host/connections-closed", 0);
  rig_read_after(3600);
  assert_int_equal(count_values("*-old*"), 0);
}

TEST(devices_never_share_a_name) {
  model_add_device("a b", 1);
  model_add_device("a_b", 1);
  model_add_device("x23456789012345678901234567890123456789012345678", 1);
  model_add_device("x2345678901234567890123456789012345678901234567", 1);
  rig_read();
  assert_value("port-a_b_10a3f9f2-1/objects-total", 0);
  assert_value("device-a_b_10a3f9f2/objects-res-qp", 0);
  assert_value("port-a_b-1/objects-total", 0);
  assert_value(
      "port-x2345678901234567890123456789012345678_2921b264-1/objects-total",
      0);
  assert_value(
      "port-x2345678901234567890123456789012345678901234567-1/objects-total",
      0);
}

TEST(owners_whose_names_coincide_are_added) {
  struct model_device *device = model_add_device("dev", 1);
  model_add_id(device, CONNECTED(.thread = start_process("a.b\n\xff")));
  model_add_id(device, CONNECTED(.thread = start_process("a/b;\\")));
  rig_read();
  assert_value("process-a_b__/objects-total", 2);
}

TEST(a_device_left_out_is_never_queried) {
  selection_add(&rig.settings.devices, "/^mlx[0-9]/", &error);
  selection_add(&rig.settings.devices, "rxe0", &error);
  rig.settings.devices.ignore_selected = true;
  model_add_device("mlx5_0", 1);
  model_add_device("rxe0", 1);
  model_add_device("rxe00", 1);
  rig_read();
  assert_value("host/objects-devices", 1);
  assert_value("port-rxe00-1/objects-total", 0);
  assert_int_equal(kernel.devices[0]->requests + kernel.devices[1]->requests,
                   0);
}

TEST(ports_and_owners_can_be_left_out) {
  rig.settings.report_ports = rig.settings.report_owners = false;
  model_add_id(model_add_device("dev", 1), CONNECTED(.module = "m"));
  model_add_id(kernel.devices[0], CONNECTED());
  rig_read();
  assert_value("service-other/objects-total", 2);
  assert_int_equal(count_values("[pm]*"), 0);
}

static void add_owner(const char *name, size_t ids) {
  model_add_ids(kernel.devices[0], ids,
                CONNECTED(.thread = start_process(name)));
}

TEST(a_place_is_kept_until_a_zero_has_been_sent) {
  struct model_device *device = model_add_device("dev", 1);
  rig.settings.max_processes = 2;
  add_owner("first", 1);
  add_owner("second", 1);
  rig_read();

  add_owner("small", 3);
  add_owner("large", 2);
  add_owner("large", 2);
  model_add_id(device, CONNECTED());
  rig_read();
  assert_value("process-other/objects-total", 7);
  assert_value("process-unknown/objects-total", 1);

  model_remove_ids(device, 0, 1);
  rig_read();
  assert_value("process-first/objects-total", 0);
  assert_value("process-other/objects-total", 7);

  rig_read();
  assert_value("process-first/objects-total", ABSENT);
  assert_value("process-second/objects-total", 1);
  assert_value("process-large/objects-total", 4);
  assert_value("process-other/objects-total", 3);
}

TEST(the_longest_empty_gives_way) {
  struct model_device *device = model_add_device("dev", 1);
  rig.settings.max_processes = 2;
  add_owner("z-early", 1);
  add_owner("a-late", 1);
  for (int i = 0; i < 2; i++) {
    rig_read_after(10);
    model_remove_ids(device, 0, 1);
  }
  rig_read_after(10);
  add_owner("new", 1);
  rig_read_after(10);
  assert_value("process-new/objects-total", 1);
  assert_value("process-z-early/objects-total", ABSENT);
  assert_value("process-a-late/objects-total", 0);
}

TEST(peers_are_distinct_addresses_of_connected_ids) {
  struct model_device *device = model_add_device("dev", 1);
  rig.settings.max_peers = 1;
  model_add_id(device, CONNECTED(.module = "a", .remote = "192.0.2.7"));
  model_add_id(device, CONNECTED(.module = "b", .remote = "::ffff:192.0.2.7"));
  model_add_id(device, CONNECTED(.module = "a", .remote = "2001:db8::7"));
  model_add_id(device, ID(.state = CM_ADDR_RESOLVED, .remote = "192.0.2.8"));
  model_add_id(device, ID(.state = CM_LISTEN));
  rig_read();
  assert_value("host/objects-peers", 2);
  assert_value("port-dev-1/objects-peers", 2);
  assert_value("module-a/objects-peers", 2);
  assert_value("module-b/objects-peers", 1);
  assert_value("peer-192_0_2_7/objects-total", 2);
  assert_value("peer-other/objects-total", 2);
  assert_value("peer-other/objects-peers", 1);

  model_remove_ids(device, 0, 2);
  rig_read();
  assert_value("peer-192_0_2_7/objects-total", 0);
  assert_value("host/objects-peers", 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(iwarp_beside_infiniband),
      RIG_TEST(a_device_with_512_ports),
      RIG_TEST(a_host_with_275_devices),
      RIG_TEST(what_a_later_kernel_adds_is_still_counted),
      RIG_TEST(a_host_without_rdma_sends_zeros_and_logs_once),
      RIG_TEST(pinned_services_are_sent_before_they_have_ids),
      RIG_TEST(a_service_outlasts_its_owner),
      RIG_TEST(a_service_that_no_rule_names_any_more_ends),
      RIG_TEST(after_a_rename_the_old_name_is_gone),
      RIG_TEST(devices_never_share_a_name),
      RIG_TEST(owners_whose_names_coincide_are_added),
      RIG_TEST(a_device_left_out_is_never_queried),
      RIG_TEST(ports_and_owners_can_be_left_out),
      RIG_TEST(a_place_is_kept_until_a_zero_has_been_sent),
      RIG_TEST(the_longest_empty_gives_way),
      RIG_TEST(peers_are_distinct_addresses_of_connected_ids),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
