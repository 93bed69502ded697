/* The state file: a restart changes nothing, and no fault of the file's costs
 * more than a line of the log and the memory. */
#include "stage.h"

#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static struct model_device *device;
static struct staged *disk;
static char path[PATH_MAX];
static char text[1 << 14];

static int setup(void **state) {
  int status = stage_setup(state);

  device = model_add_device("dev", 1);
  disk = stage_session("nvme_rdma", device, 1, "192.0.2.7", "nqn.\xff\"\n",
                       "nvme0n1");
  rig_keep_state();
  snprintf(path, sizeof path, "%s/state.yaml", rig.settings.state_dir);
  return status;
}

static void begin_outage(void) {
  read_for(10);
  stage_set(disk, SESSION_DOWN);
  read_for(60);
  assert_told(1, 0);
}

static size_t load(const char *from) {
  FILE *file = fopen(from, "r");
  assert_non_null(file);
  size_t size = fread(text, 1, sizeof text - 1, file);
  text[size] = '\0';
  fclose(file);
  return size;
}

static void store(size_t size) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fwrite(text, 1, size, file);
  fclose(file);
}

static void change_after(const char *label, char byte) {
  size_t size = load(path);
  strstr(text, label)[strlen(label)] = byte;
  store(size);
}

TEST(a_restart_in_an_outage_changes_nothing) {
  begin_outage();
  int64_t since = rig.report->health->problems.items[0]->since;
  for (int i = 0; i < 3; i++) {
    rig_stop();
    read_for(10);
    assert_value("host/objects-problems", 1);
    stage_remove(disk);
  }
  assert_told(1, 0);
  assert_int_equal(rig.report->health->problems.items[0]->since, since);
  assert_string_equal(rig.report->seen.snapshot->sessions.items->session.target,
                      disk->session.target);
  assert_int_equal(rig.warning_lines + rig.info_lines, 0);
}

TEST(what_healed_during_a_restart_gets_its_okay) {
  begin_outage();
  rig_stop();
  stage_set(disk, SESSION_UP);
  read_for(40);
  assert_told(1, 1);
  assert_contains(pager.last.message, "up again");
}

TEST(a_device_that_went_during_a_restart_is_missed_by_a_probe_too) {
  read_for(10);
  rig_stop();
  stage_remove(disk);
  model_remove_device(device);
  assert_int_equal(rig_probe()->health->problems.items[0]->kind,
                   PROBLEM_DEVICE_GONE);
  read_for(40);
  assert_told(1, 0);
}

TEST(after_a_reboot_an_okay_claims_no_recovery) {
  begin_outage();
  rig_stop();
  change_after("boot: \"", 'x');
  stage_remove(disk);
  read_for(60);
  assert_told(1, 1);
  assert_contains(pager.last.message, "not seen to recover");
  assert_value("host/objects-sessions", 0);
}

TEST(what_is_still_wrong_after_a_reboot_stays_open) {
  begin_outage();
  rig_stop();
  change_after("boot: \"", 'x');
  read_for(100);
  assert_int_equal(pager.okays, 0);
  assert_value("host/objects-problems", 1);
}

TEST(it_is_written_only_when_it_changes) {
  struct stat before;
  struct stat after;

  begin_outage();
  read_for(100);
  assert_int_equal(stat(path, &before), 0);
  read_for(600);
  assert_int_equal(stat(path, &after), 0);
  assert_memory_equal(&before.st_ctim, &after.st_ctim, sizeof before.st_ctim);
  assert_int_equal(after.st_mode & 0777, 0644);
}

TEST(a_file_cut_short_anywhere_costs_one_line_and_the_count_is_withheld) {
  begin_outage();
  size_t size = load(path);
  for (size_t cut = 0; cut < size - 1; cut += 7) {
    rig_stop();
    store(cut);
    rig.warning_lines = 0;
    read_for(20);
    assert_int_equal(rig.warning_lines, 1);
    assert_contains(rig.last_line, "damaged");
    assert_value("host/objects-sessions-down", 1);
    assert_value("host/objects-problems", ABSENT);
  }
}

TEST(a_changed_byte_anywhere_costs_no_read) {
  begin_outage();
  size_t size = load(path);
  for (size_t place = 0; place < size; place += extent("STRIDE", 1)) {
    char kept = text[place];

    rig_stop();
    text[place] = "09\"a,:"[model_random(6)];
    store(size);
    text[place] = kept;
    rig.warning_lines = 0;
    for (int i = 0; i < 2; i++)
      assert_null(rig_probe()->seen.read_failure);
  }
}

TEST(a_file_of_a_later_version_is_passed_over) {
  begin_outage();
  rig_stop();
  change_after("version: ", '9');
  read_for(60);
  assert_int_equal(rig.warning_lines, 1);
  assert_contains(rig.last_line, "later version");
  assert_value("host/objects-problems", 1);
}

TEST(a_full_disk_costs_one_line_and_leaves_no_stale_file) {
  struct rlimit limit;

  read_for(10);
  getrlimit(RLIMIT_FSIZE, &limit);
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, limit.rlim_max});
  stage_set(disk, SESSION_DOWN);
  read_for(100);
  setrlimit(RLIMIT_FSIZE, &limit);
  assert_told(1, 0);
  assert_int_equal(rig.warning_lines, 1);
  assert_int_equal(access(path, F_OK), -1);
  read_for(10);
  rig_stop();
  read_for(60);
  assert_told(1, 0);
}

TEST(the_file_of_release_1_2_opens_whole) {
  char released[PATH_MAX];

  snprintf(released, sizeof released, "%s/tests/lab/released/1.2/state.yaml",
           getenv("srcdir"));
  size_t size = load(released);
  FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "r");
  assert_non_null(boot);
  assert_int_equal(fread(strchr(text, '"') + 1, 36, 1, boot), 1);
  fclose(boot);
  store(size);

  rig_read();
  assert_int_equal(rig.warning_lines, 0);
  assert_value("host/objects-problems", 3);
  assert_value("server-192_0_2_1/objects-sessions-down", 1);
  assert_value("server-192_0_2_1/objects-volumes-stopped", 1);
}

TEST(a_second_watcher_leaves_the_file_to_the_first) {
  begin_outage();
  struct pipeline *first = rig.pipeline;
  size_t size = load(path);

  rig.pipeline = NULL;
  rig_stop();
  stage_set(disk, SESSION_UP);
  read_for(200);
  assert_int_equal(load(path), size);
  assert_int_equal(rig.info_lines, 1);
  pipeline_free(first);
  read_for(70);
  assert_int_not_equal(load(path), size);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, rig_teardown)

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(a_restart_in_an_outage_changes_nothing),
      CASE(what_healed_during_a_restart_gets_its_okay),
      CASE(a_device_that_went_during_a_restart_is_missed_by_a_probe_too),
      CASE(after_a_reboot_an_okay_claims_no_recovery),
      CASE(what_is_still_wrong_after_a_reboot_stays_open),
      CASE(it_is_written_only_when_it_changes),
      CASE(a_file_cut_short_anywhere_costs_one_line_and_the_count_is_withheld),
      CASE(a_changed_byte_anywhere_costs_no_read),
      CASE(a_file_of_a_later_version_is_passed_over),
      CASE(a_full_disk_costs_one_line_and_leaves_no_stale_file),
      CASE(the_file_of_release_1_2_opens_whole),
      CASE(a_second_watcher_leaves_the_file_to_the_first),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
