/* The narrow races of a read by number, which chance seldom finds. */
#include "rig.h"

enum { LARGE = 12000 };

static struct model_device *device;

static void add(const char *module) {
  model_add_id(device, CONNECTED(.module = module));
}

static void read_without_a_dump(void) {
  kernel.gets = kernel.dumps = 0;
  rig_read_after(10);
  assert_int_equal(kernel.dumps, 0);
}

static void read_until_there_is_a_frontier(void) {
  device = model_add_device("dev", 1);
  model_add_ids(device, LARGE, CONNECTED(.module = "old"));
  for (int i = 0; i < 3; i++) {
    rig_read();
    add("old");
  }
  rig_read();
}

TEST(a_lone_id_beyond_dead_numbers_is_found) {
  read_until_there_is_a_frontier();
  device->next_number += 1000;
  add("lone");
  read_without_a_dump();
  assert_value("module-lone/objects-total", 1);
}

static void bear_one_behind_the_scan_and_one_ahead(void) {
  if (kernel.gets == 10) {
    add("behind");
    device->next_number += 20;
    add("ahead");
  }
}

static void bear_one_after_the_count(void) {
  if (kernel.gets == 1)
    add("later");
}

TEST(an_id_born_behind_the_scan_is_found_by_the_next_read) {
  read_until_there_is_a_frontier();
  kernel.meanwhile = bear_one_behind_the_scan_and_one_ahead;
  read_without_a_dump();
  assert_value("module-ahead/objects-total", 1);
  assert_value("module-behind/objects-total", ABSENT);

  kernel.meanwhile = bear_one_after_the_count;
  read_without_a_dump();
  assert_value("module-behind/objects-total", 1);
}

/* With IDs going and coming all through the read, no count can match. */
static void replace_in_the_middle(void) {
  if (kernel.ticks % 500 == 0) {
    model_remove_ids(device, LARGE / 2, 1);
    add("churn");
  }
}

TEST(after_a_wrap_an_id_below_the_highest_is_found) {
  device = model_add_device("dev", 1);
  model_add_ids(device, LARGE, CONNECTED(.module = "old"));
  device->next_number = 50000;
  add("last_lap");
  rig_read();

  device->next_number = 40000;
  add("this_lap");
  device->next_number = 50001;
  kernel.meanwhile = replace_in_the_middle;
  rig_read();
  assert_value("module-this_lap/objects-total", 1);
}

static void remove_the_newest_once_scouted(void) {
  if (kernel.gets == 100 && device->id_count > LARGE)
    model_remove_ids(device, LARGE, 1);
}

TEST(a_newest_id_that_goes_during_the_read_costs_no_dump) {
  device = model_add_device("dev", 1);
  model_add_ids(device, LARGE, CONNECTED(.module = "old"));
  rig_read();
  add("brief");
  kernel.meanwhile = remove_the_newest_once_scouted;
  read_without_a_dump();
  assert_value("device-dev/connections-created", 1);
  read_without_a_dump();
}

/* A birth in each read ends it before the count can show what is missing. */
static void bear_one_and_lose_one(void) {
  if (kernel.gets == 5000) {
    model_remove_ids(device, LARGE / 2, 1);
    add("churn");
  }
}

TEST(an_id_numbered_below_the_frontier_is_found_in_the_end) {
  read_until_there_is_a_frontier();
  model_remove_ids(device, 100, 1);
  rig_read();
  uint32_t next_number = device->next_number;
  device->next_number = 100;
  add("stepped_back");
  device->next_number = next_number;

  kernel.meanwhile = bear_one_and_lose_one;
  for (int i = 0; i < 32; i++) {
    kernel.gets = 0;
    rig_read();
  }
  assert_value("module-stepped_back/objects-total", 1);
}

TEST(a_recalled_listener_never_takes_a_strangers_name) {
  read_until_there_is_a_frontier();
  /* As if it started after the listener's maker had exited. */
  uint32_t stranger = start_process("stranger");
  model_add_id(device,
               (struct model_id){.state = CM_LISTEN, .thread = stranger});
  rig.clock_offset -= 5 * SECOND;
  rig_read();
  device->ids[device->id_count - 1].thread = 0;
  rig.clock_offset = SECOND;
  rig_read();
  rig_read();
  assert_value("process-unknown/objects-total", 1);
  assert_value("process-stranger/objects-total", ABSENT);
}

TEST(a_listener_of_a_young_process_is_named_by_the_next_read) {
  read_until_there_is_a_frontier();
  model_add_id(device, (struct model_id){.state = CM_LISTEN,
                                         .thread = start_process("young")});
  rig.clock_offset -= 5 * SECOND;
  rig_read();
  assert_value("process-unknown/objects-total", 1);
  rig_read_after(10);
  assert_value("process-young/objects-total", 1);
  read_without_a_dump();
  assert_value("process-young/objects-total", 1);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(a_lone_id_beyond_dead_numbers_is_found),
      RIG_TEST(an_id_born_behind_the_scan_is_found_by_the_next_read),
      RIG_TEST(after_a_wrap_an_id_below_the_highest_is_found),
      RIG_TEST(a_newest_id_that_goes_during_the_read_costs_no_dump),
      RIG_TEST(an_id_numbered_below_the_frontier_is_found_in_the_end),
      RIG_TEST(a_recalled_listener_never_takes_a_strangers_name),
      RIG_TEST(a_listener_of_a_young_process_is_named_by_the_next_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
