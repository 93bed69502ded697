/* From the kernel's counts of skipped programs to lost events. */
#include "test.h"

#include "../../plugin/source/events/skips.h"

static uint32_t lost_after(struct untaken *untaken, uint32_t missed_by_first,
                           uint32_t stood_in, uint32_t missed_by_last) {
  untaken_update(untaken, &(struct skips){.missed_by_first = missed_by_first,
                                          .stood_in = stood_in,
                                          .missed_by_last = missed_by_last});
  return untaken->total;
}

TEST(with_one_copy_each_skip_is_a_loss) {
  struct untaken untaken = {0};
  assert_int_equal(lost_after(&untaken, 3, 0, 3), 3);
  assert_int_equal(lost_after(&untaken, 4, 0, 4), 4);
}

TEST(a_call_that_another_copy_took_is_no_loss) {
  struct untaken untaken = {0};
  assert_int_equal(lost_after(&untaken, 9, 9, 4), 0);
}

TEST(a_call_on_its_way_to_a_stand_in_is_no_loss) {
  struct untaken untaken = {0};
  assert_int_equal(lost_after(&untaken, 0, 0, 4), 0);
  assert_int_equal(lost_after(&untaken, 1, 0, 4), 0);
  assert_int_equal(lost_after(&untaken, 1, 1, 4), 0);
}

TEST(a_call_that_every_copy_missed_counts_once) {
  struct untaken untaken = {0};
  assert_int_equal(lost_after(&untaken, 9, 8, 4), 1);
  assert_int_equal(lost_after(&untaken, 12, 11, 6), 1);
}

TEST(the_totals_may_wrap) {
  struct untaken untaken = {.missed_by_last = UINT32_MAX};
  assert_int_equal(lost_after(&untaken, 1, UINT32_MAX, 5), 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(with_one_copy_each_skip_is_a_loss),
      cmocka_unit_test(a_call_that_another_copy_took_is_no_loss),
      cmocka_unit_test(a_call_on_its_way_to_a_stand_in_is_no_loss),
      cmocka_unit_test(a_call_that_every_copy_missed_counts_once),
      cmocka_unit_test(the_totals_may_wrap),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
