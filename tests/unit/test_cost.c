/* What a read asks of the kernel and of the allocator. Counted, not timed. */
#include "rig.h"

enum { LARGE = 12000 };

static struct model_device *device;

static void add_table(size_t size) {
  device = model_add_device("dev", 1);
  model_add_id(device, (struct model_id){.state = CM_LISTEN, .module = "m"});
  model_add_ids(
      device, size - 1,
      CONNECTED(.module = "m", .remote = "192.0.2.2", .qp_number = 9));
}

static void read_and_count(void) {
  kernel.work = kernel.gets = kernel.dumps = allocator.calls = 0;
  rig_read_after(10);
  assert_value("host/errors-read", 0);
}

static void replace_the_oldest(void) {
  model_remove_ids(device, 1, 1);
  model_add_id(device, CONNECTED(.module = "m"));
}

static void replace_a_few(void) {
  if (kernel.ticks % 3000 == 0)
    replace_the_oldest();
}

TEST(a_first_read_of_a_modest_table_is_one_dump) {
  add_table(LARGE);
  read_and_count();
  assert_int_equal(kernel.dumps, 1);
  assert_in_range(kernel.gets, 0, 64);
}

TEST(a_first_read_of_a_huge_table_is_two_gets_for_each_id) {
  enum { HUGE = 100000 };
  add_table(HUGE - 50);
  device->next_number += 3000;
  model_add_ids(device, 50, CONNECTED(.module = "m"));
  read_and_count();
  assert_value("host/objects-total", HUGE);
  assert_value("port-dev-any/objects-total", 1);
  assert_in_range(kernel.work, HUGE, HUGE * 5 / 2);
}

static size_t spoilt_counts;

/* A count holds the table's lock, so an ID that was to go meanwhile goes right
 * after it. */
static void replace_the_newest_after_a_count(void) {
  static size_t counts;
  if (counts != kernel.counts && spoilt_counts) {
    spoilt_counts--;
    model_remove_ids(device, device->id_count - 1, 1);
    model_add_id(device, CONNECTED(.module = "m"));
  }
  counts = kernel.counts;
}

TEST(a_first_read_outlasts_counts_that_are_spoilt) {
  enum { HUGE = 200000 };
  add_table(HUGE);
  spoilt_counts = 20;
  kernel.meanwhile = replace_the_newest_after_a_count;
  read_and_count();
  assert_int_equal(spoilt_counts, 0);
  assert_value("host/objects-total", HUGE);
  assert_in_range(kernel.work, HUGE, HUGE * 3);
}

TEST(a_listener_among_a_huge_tables_ids_costs_a_dump_as_far_as_it) {
  add_table(5000);
  model_add_id(device, (struct model_id){.state = CM_LISTEN, .module = "late"});
  model_add_ids(device, 45000, CONNECTED(.module = "m"));
  read_and_count();
  assert_value("module-late/current_connections-listen", 1);
  assert_in_range(kernel.work, 50000, 50000 * 5 / 2);
}

TEST(a_burst_between_reads_costs_little_more_than_its_numbers) {
  enum { SIZE = 20000 };
  add_table(SIZE);
  rig_read();
  for (uint32_t burst = 5000; burst <= 20000; burst *= 2) {
    device->next_number += burst;
    model_add_id(device, CONNECTED(.module = "m"));
    read_and_count();
    assert_value("host/objects-total", device->id_count);
    assert_in_range(kernel.work, SIZE, SIZE + 3 * burst);
    read_and_count();
    assert_in_range(kernel.work, SIZE, SIZE + SIZE / 10);
  }
}

TEST(an_idle_device_is_only_counted) {
  device = model_add_device("dev", 1);
  read_and_count();
  assert_int_equal(kernel.dumps + kernel.gets, 0);
}

TEST(later_reads_are_one_get_for_each_id) {
  add_table(LARGE);
  rig_read();
  kernel.meanwhile = replace_a_few;
  for (int i = 0; i < 6; i++) {
    replace_the_oldest();
    read_and_count();
    assert_int_equal(kernel.dumps, 0);
    assert_in_range(kernel.gets, LARGE - 10, LARGE + 400);
  }
}

TEST(a_steady_read_allocates_nothing) {
  add_table(LARGE);
  rig_read();
  rig_read();
  read_and_count();
  assert_int_equal(allocator.calls, 0);
}

TEST(a_new_wildcard_listener_costs_one_dump) {
  add_table(LARGE);
  rig_read();
  model_add_id(device, (struct model_id){.state = CM_LISTEN, .module = "m"});
  read_and_count();
  assert_value("port-dev-any/objects-total", 2);
  assert_int_equal(kernel.dumps, 1);
  assert_in_range(kernel.gets, 0, 400);
  read_and_count();
  assert_int_equal(kernel.dumps, 0);
}

TEST(a_long_run_of_dead_numbers_is_not_probed_to_its_end) {
  add_table(LARGE);
  rig_read();
  replace_the_oldest();
  rig_read();
  device->next_number += 100000000;
  replace_the_oldest();
  read_and_count();
  assert_value("host/objects-total", LARGE);
  assert_in_range(kernel.gets, 0, 3 * LARGE);
}

TEST(a_small_table_is_one_dump) {
  device = model_add_device("dev", 1);
  model_add_ids(device, 500, CONNECTED(.module = "m"));
  rig_read();
  read_and_count();
  assert_int_equal(kernel.dumps, 1);
  assert_int_equal(kernel.gets, 0);
}

TEST(no_size_of_last_page_costs_a_second_dump_under_churn) {
  device = model_add_device("dev", 1);
  model_add_ids(device, 300, CONNECTED(.module = "m"));
  for (int i = 0; i < 3; i++) {
    rig_read();
    replace_the_oldest();
  }
  for (int i = 0; i < 110; i++) {
    model_add_id(device, CONNECTED(.module = "m"));
    read_and_count();
    assert_int_equal(kernel.dumps, 1);
  }
}

TEST(no_qp_is_asked_for_by_default) {
  device = model_add_device("dev", 1);
  model_add_id(device, CONNECTED(.qp_number = 17));
  read_and_count();
  assert_int_equal(kernel.qp_gets + kernel.qp_dumps, 0);
}

TEST(only_the_qps_of_connected_ids_are_asked_for) {
  rig.settings.report_qps = true;
  device = model_add_device("dev", 1);
  for (uint32_t number = 17; number < 100; number++)
    model_add_qp(device,
                 (struct model_qp){number, 1, QP_RTS, QP_TYPE_RC, NULL});
  model_add_id(device, CONNECTED(.qp_number = 17));
  model_add_id(device, ID(.state = CM_DISCONNECT, .qp_number = 18));
  read_and_count();
  assert_int_equal(kernel.qp_gets, 1);
  assert_int_equal(kernel.qp_dumps, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(a_first_read_of_a_modest_table_is_one_dump),
      RIG_TEST(a_first_read_of_a_huge_table_is_two_gets_for_each_id),
      RIG_TEST(a_first_read_outlasts_counts_that_are_spoilt),
      RIG_TEST(a_listener_among_a_huge_tables_ids_costs_a_dump_as_far_as_it),
      RIG_TEST(a_burst_between_reads_costs_little_more_than_its_numbers),
      RIG_TEST(an_idle_device_is_only_counted),
      RIG_TEST(later_reads_are_one_get_for_each_id),
      RIG_TEST(a_steady_read_allocates_nothing),
      RIG_TEST(a_new_wildcard_listener_costs_one_dump),
      RIG_TEST(a_long_run_of_dead_numbers_is_not_probed_to_its_end),
      RIG_TEST(a_small_table_is_one_dump),
      RIG_TEST(no_size_of_last_page_costs_a_second_dump_under_churn),
      RIG_TEST(no_qp_is_asked_for_by_default),
      RIG_TEST(only_the_qps_of_connected_ids_are_asked_for),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
