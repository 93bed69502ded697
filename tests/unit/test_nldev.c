/* Replies that the lab cannot make. */
#include "test.h"

#include "../../plugin/source/nldev/requests.h"

static struct nldev *nldev;
static device_list devices;
static struct cm_id rows[16];
static size_t row_count;

static int setup(void **state) {
  (void)state;
  model_reset(1);
  nldev = nldev_new();
  return nldev ? 0 : -1;
}

static int teardown(void **state) {
  (void)state;
  nldev_free(nldev);
  free(devices.items);
  devices = (device_list){0};
  model_reset(0);
  return 0;
}

static int keep_rows(const struct page *page, void *unused) {
  (void)unused;
  assert_in_range(row_count + page->count, 1, LENGTH(rows));
  memcpy(rows + row_count, page->rows, page->count * sizeof *rows);
  row_count += page->count;
  return 0;
}

static void dump_first_device(void) {
  row_count = 0;
  assert_int_equal(nldev_list_devices(nldev, &devices), 0);
  assert_int_equal(nldev_dump_ids(nldev, devices.items, 0, keep_rows, NULL), 0);
}

static void assert_endpoint(const struct endpoint *end, enum family family,
                            const char *address, int port) {
  char text[ADDRESS_TEXT_SIZE];
  endpoint_format_address(end, text);
  assert_int_equal(end->family, family);
  assert_string_equal(text, address);
  assert_int_equal(end->port, port);
}

TEST(a_row_is_decoded_whole) {
  struct model_device *device = model_add_device("cxgb4_0", 2);
  device->next_number = 41;
  model_add_id(device, (struct model_id){.port = 2,
                                         .state = CM_CONNECT,
                                         .module = "nvme_rdma",
                                         .local = "192.0.2.1",
                                         .local_port = 50000,
                                         .remote = "192.0.2.9",
                                         .remote_port = 4420,
                                         .qp_number = 1027});
  dump_first_device();

  assert_int_equal(row_count, 1);
  assert_int_equal(rows->number, 41);
  assert_int_equal(rows->port, 2);
  assert_int_equal(rows->state, CM_CONNECT);
  assert_int_equal(rows->port_space, SPACE_TCP);
  assert_string_equal(rows->module, "nvme_rdma");
  assert_int_equal(rows->qp_number, 1027);
  assert_string_equal(qp_type_name(rows->qp_type), "RC");
  assert_endpoint(&rows->local, FAMILY_IPV4, "192.0.2.1", 50000);
  assert_endpoint(&rows->remote, FAMILY_IPV4, "192.0.2.9", 4420);
}

TEST(ipv6_mapped_and_gid_addresses_keep_their_form) {
  struct model_device *device = model_add_device("mlx4_0", 1);
  model_add_id(device, (struct model_id){.local = "2001:db8::1",
                                         .local_port = 1,
                                         .remote = "::ffff:192.0.2.9",
                                         .remote_port = 2});
  model_add_id(device, (struct model_id){.local = "ib:fe80::2:c903:1:2",
                                         .local_port = 7002,
                                         .remote = "ib:::",
                                         .thread = 77});
  dump_first_device();

  assert_endpoint(&rows[0].local, FAMILY_IPV6, "2001:db8::1", 1);
  assert_endpoint(&rows[0].remote, FAMILY_IPV6, "::ffff:192.0.2.9", 2);
  assert_endpoint(&rows[1].local, FAMILY_GID, "fe80::2:c903:1:2", 7002);
  assert_int_equal(rows[1].remote.family, FAMILY_NONE);
  assert_int_equal(rows[1].port, PORT_ANY);
  assert_int_equal(rows[1].thread, 77);
  assert_null(rows[1].module);
}

TEST(every_port_space_has_its_name) {
  const uint32_t spaces[] = {MODEL_TCP,   MODEL_UDP, MODEL_IB,
                             MODEL_IPOIB, MODEL_SDP, 0x999};
  const char *names[] = {"tcp", "udp", "ib", "ipoib", "sdp", "unknown"};
  struct model_device *device = model_add_device("dev", 1);
  for (size_t i = 0; i < LENGTH(spaces); i++)
    model_add_id(device, (struct model_id){.space = spaces[i]});
  dump_first_device();

  for (size_t i = 0; i < LENGTH(spaces); i++)
    assert_string_equal(port_space_names[rows[i].port_space], names[i]);
}

TEST(empty_entries_and_unknown_attributes_are_passed_over) {
  kernel.adds_noise = true;
  model_add_id(model_add_device("dev", 1), (struct model_id){.state = 200});
  dump_first_device();

  assert_int_equal(row_count, 1);
  assert_int_equal(rows->state, CM_UNKNOWN);
}

TEST(a_switch_has_port_0) {
  struct model_device *device = model_add_device("switch", 0);
  model_add_id(device, (struct model_id){.local = "192.0.2.1"});
  model_add_id(device, (struct model_id){.state = CM_LISTEN});
  dump_first_device();

  assert_int_equal(rows[0].port, 0);
  assert_int_equal(rows[1].port, PORT_ANY);
  assert_false(nldev_can_get(devices.items));
}

TEST(a_get_searches_the_ports) {
  struct model_device *device = model_add_device("dev", 3);
  model_add_id(device, (struct model_id){.port = 3});
  model_add_id(device, (struct model_id){.state = CM_LISTEN});
  struct query queries[] = {{.number = 0, .port = 1},
                            {.number = 1, .port = 1},
                            {.number = 2, .port = 1}};
  dump_first_device();

  assert_int_equal(nldev_get_ids(nldev, devices.items, queries, 3, rows), 0);
  assert_int_equal(queries[0].answer, ANSWER_FOUND);
  assert_int_equal(rows[0].port, 3);
  assert_int_equal(queries[1].answer, ANSWER_PORTLESS);
  assert_int_equal(queries[2].answer, ANSWER_ABSENT);
}

TEST(each_port_has_its_own_transport) {
  struct model_device *mixed = model_add_device("mlx4_0", 2);
  struct port_info port;
  mixed->protocol = "ib";
  mixed->ethernet_ports = 1 << 2;
  model_add_device("cxgb4_0", 1)->protocol = "iw";
  model_add_device("hfi1_0", 1)->protocol = "opa";
  dump_first_device();

  assert_int_equal(nldev_get_port(nldev, &devices.items[0], 1, &port), 0);
  assert_int_equal(port.transport, TRANSPORT_IB);
  assert_string_equal(port.netdev, "");
  assert_int_equal(nldev_get_port(nldev, &devices.items[0], 2, &port), 0);
  assert_int_equal(port.transport, TRANSPORT_ROCE);
  assert_string_equal(port.netdev, "eth2");
  assert_int_equal(nldev_get_port(nldev, &devices.items[1], 1, &port), 0);
  assert_int_equal(port.transport, TRANSPORT_IWARP);
  assert_int_equal(nldev_get_port(nldev, &devices.items[2], 1, &port), 0);
  assert_int_equal(port.transport, TRANSPORT_OPA);
}

static void remove_the_first_device_once_listed(void) {
  if (kernel.ticks == 2)
    model_remove_device(kernel.devices[0]);
}

TEST(a_device_is_not_skipped_when_another_goes_during_the_listing) {
  model_add_device("goes", 1);
  model_add_device("stays", 1);
  kernel.meanwhile = remove_the_first_device_once_listed;

  assert_int_equal(nldev_list_devices(nldev, &devices), 0);
  assert_int_equal(devices.count, 1);
  assert_string_equal(devices.items->name, "stays");
}

static void cancel_soon(void) {
  if (kernel.ticks == 500)
    nldev_cancel(nldev);
}

static int ignore_page(const struct page *page, void *unused) {
  (void)page;
  (void)unused;
  return 0;
}

TEST(a_cancelled_dump_ends_within_a_reply) {
  model_add_ids(model_add_device("dev", 1), 10000, (struct model_id){0});
  assert_int_equal(nldev_list_devices(nldev, &devices), 0);
  kernel.meanwhile = cancel_soon;

  assert_int_equal(nldev_dump_ids(nldev, devices.items, 0, ignore_page, NULL),
                   -ECANCELED);
  assert_in_range(kernel.ticks, 500, 700);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_row_is_decoded_whole),
      CASE(ipv6_mapped_and_gid_addresses_keep_their_form),
      CASE(every_port_space_has_its_name),
      CASE(empty_entries_and_unknown_attributes_are_passed_over),
      CASE(a_switch_has_port_0),
      CASE(a_get_searches_the_ports),
      CASE(each_port_has_its_own_transport),
      CASE(a_device_is_not_skipped_when_another_goes_during_the_listing),
      CASE(a_cancelled_dump_ends_within_a_reply),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
