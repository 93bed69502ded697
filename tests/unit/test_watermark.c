/* The narrow races of a read by gets, which chance seldom finds. */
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

static void read_until_there_is_a_watermark(void) {
  device = model_add_device("dev", 1);
  model_add_ids(device, LARGE, CONNECTED(.module = "old"));
  for (int i = 0; i < 3; i++) {
    rig_read();
    add("old");
  }
  rig_read();
}

TEST(a_lone_id_beyond_dead_numbers_is_found) {
  read_until_there_is_a_watermark();
  device->next_number += 1000;
  add("lone");
  read_without_a_dump();
  assert_value("module-lone/objects-total", 1);
}

static void add_one_behind_the_scan_and_one_ahead(void) {
  if (kernel.gets == 10) {
    add("behind");
    device->next_number += 20;
    add("ahead");
  }
}

TEST(an_id_made_behind_the_scan_costs_no_dump) {
  read_until_there_is_a_watermark();
  kernel.meanwhile = add_one_behind_the_scan_and_one_ahead;
  read_without_a_dump();
  assert_value("module-ahead/objects-total", 1);
  assert_value("module-behind/objects-total", 1);
}

static void and_add_one_later(void) {
  add_one_behind_the_scan_and_one_ahead();
  if (kernel.gets == 1000)
    add("later");
}

TEST(an_id_that_one_read_has_passed_is_found_by_the_next) {
  read_until_there_is_a_watermark();
  /* This hides from the count that one is missing. */
  model_remove_ids(device, LARGE / 2, 1);
  kernel.meanwhile = and_add_one_later;
  read_without_a_dump();
  assert_value("module-ahead/objects-total", 1);
  assert_value("module-behind/objects-total", ABSENT);

  kernel.meanwhile = NULL;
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

static void remove_the_newest_once_found(void) {
  if (kernel.gets == 100 && device->id_count > LARGE)
    model_remove_ids(device, LARGE, 1);
}

TEST(a_newest_id_that_goes_during_the_read_costs_no_dump) {
  device = model_add_device("dev", 1);
  model_add_ids(device, LARGE, CONNECTED(.module = "old"));
  rig_read();
  add("brief");
  kernel.meanwhile = remove_the_newest_once_found;
  read_without_a_dump();
  assert_value("device-dev/connections-created", 1);
  read_without_a_dump();
}

/* The new ID makes up for the one that is missing. */
static void replace_one_after_its_get(void) {
  if (kernel.gets == 5000) {
    model_remove_ids(device, device->id_count - 100, 1);
    add("churn");
  }
}

TEST(an_id_numbered_below_the_watermark_is_found_in_the_end) {
  read_until_there_is_a_watermark();
  uint32_t passed = device->next_number++;
  add("old");
  rig_read();
  device->next_number = passed;
  add("slept");

  /* An ID that has gone between reads hides it until the gets are done. */
  kernel.meanwhile = replace_one_after_its_get;
  model_remove_ids(device, 0, 1);
  read_without_a_dump();
  assert_value("module-slept/objects-total", ABSENT);
  for (int i = 0; i < 30; i++)
    read_without_a_dump();
  assert_value("module-slept/objects-total", 1);
}

enum { POOL = 300, SLOW = 400 };

/* The first IDs have had their gets, and the pool's are yet to be found. */
static void replace_the_first_ids_far_apart(void) {
  if (kernel.gets != LARGE / 2)
    return;
  model_remove_ids(device, 0, SLOW);
  for (int i = 0; i < SLOW; i++) {
    device->next_number += i == 0 || i == POOL + 20 ? 500 : 5;
    add("old");
  }
  model_remove_ids(device, device->id_count - SLOW - POOL, POOL);
  model_add_ids(device, POOL, CONNECTED(.module = "pool"));
}

TEST(the_replacements_of_a_slow_owner_do_not_hide_a_fast_one) {
  read_until_there_is_a_watermark();
  model_add_ids(device, POOL, CONNECTED(.module = "pool"));
  rig_read();
  model_remove_ids(device, device->id_count - POOL, POOL);
  device->next_number += 500;
  model_add_ids(device, POOL, CONNECTED(.module = "pool"));

  kernel.meanwhile = replace_the_first_ids_far_apart;
  read_without_a_dump();
  assert_value("module-pool/objects-total", POOL);
}

static void replace_an_early_one(void) {
  if (kernel.ticks % 20 == 0 && strcmp(device->ids->module, "busy") == 0) {
    model_remove_ids(device, 0, 1);
    add("busy");
  }
}

TEST(a_reload_leaves_no_watermark_behind) {
  read_until_there_is_a_watermark();
  long long created = value_of("device-dev/connections-created");

  model_reload();
  device = model_add_device("dev", 1);
  model_add_ids(device, 500, CONNECTED(.module = "busy"));
  model_add_ids(device, 2000, CONNECTED(.module = "new"));
  kernel.meanwhile = replace_an_early_one;
  rig_read();
  assert_value("module-new/objects-total", 2000);
  assert_value("module-old/objects-total", 0);

  kernel.meanwhile = NULL;
  add("new");
  rig_read();
  assert_true(value_of("device-dev/connections-created") > created);
}

TEST(a_recalled_listener_never_takes_a_strangers_name) {
  read_until_there_is_a_watermark();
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
  read_until_there_is_a_watermark();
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
      RIG_TEST(an_id_made_behind_the_scan_costs_no_dump),
      RIG_TEST(an_id_that_one_read_has_passed_is_found_by_the_next),
      RIG_TEST(after_a_wrap_an_id_below_the_highest_is_found),
      RIG_TEST(a_newest_id_that_goes_during_the_read_costs_no_dump),
      RIG_TEST(an_id_numbered_below_the_watermark_is_found_in_the_end),
      RIG_TEST(the_replacements_of_a_slow_owner_do_not_hide_a_fast_one),
      RIG_TEST(a_reload_leaves_no_watermark_behind),
      RIG_TEST(a_recalled_listener_never_takes_a_strangers_name),
      RIG_TEST(a_listener_of_a_young_process_is_named_by_the_next_read),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
