/* From endings to the outcomes of a read. */
#include "test.h"

#include "../../plugin/source/events/journal.h"

#include <arpa/inet.h>
#include <rdma/rdma_user_cm.h>

struct record {
  struct event event;
  char cgroups[EVENT_CGROUPS_SIZE];
};

static const struct ending refused = {.kind = OUTCOME_FAILED,
                                      .reason = REASON_NO_LISTENER,
                                      .status = 8,
                                      .duration = 10,
                                      .has_duration = true};

static void set_address(__u8 *bytes, uint32_t address, uint32_t port) {
  struct sockaddr_in ipv4 = {.sin_family = AF_INET,
                             .sin_addr = {htonl(address)},
                             .sin_port = htons((uint16_t)port)};
  memcpy(bytes, &ipv4, sizeof ipv4);
}

/* A client of 192.0.2.7:4420. */
static struct record client(void) {
  struct record record = {{.has_device = true,
                           .device = "mlx5_0",
                           .port = 1,
                           .port_space = RDMA_PS_TCP,
                           .pid = 77,
                           .owner = "job"},
                          ""};
  set_address(record.event.local, 0xc0000201, 50000);
  set_address(record.event.remote, 0xc0000207, 4420);
  return record;
}

static struct event_reading take(struct journal *journal) {
  struct event_reading reading = {0};
  journal_take(journal, NULL, &reading);
  return reading;
}

static void assert_endpoint(const struct endpoint *endpoint,
                            const char *address, unsigned port) {
  char text[ADDRESS_TEXT_SIZE];
  endpoint_format_address(endpoint, text);
  assert_string_equal(text, address);
  assert_int_equal(endpoint->port, port);
}

static int start(void **state) {
  *state = journal_new();
  return !*state;
}

static int finish(void **state) {
  journal_free(*state);
  return 0;
}

static void an_outcome_has_all_that_rules_ask_of(void **state) {
  /* Three hierarchies, and a fourth that was cut short. */
  static const char names[] = "job.scope\0system.slice\0\0\0old\0\0leaf";
  static const char paths[] = "/system.slice/job.scope\0/\0/old";
  struct record record = client();

  memcpy(record.cgroups, names, sizeof names);
  record.event.cgroups_size = sizeof names;
  journal_add(*state, &record.event, &refused);
  struct event_reading reading = take(*state);
  const struct outcome *outcome = reading.outcomes;

  assert_int_equal(reading.count, 1);
  assert_endpoint(&outcome->id.local, "192.0.2.1", 50000);
  assert_endpoint(&outcome->id.remote, "192.0.2.7", 4420);
  assert_string_equal(outcome->device, "mlx5_0");
  assert_int_equal(outcome->id.port_space, SPACE_TCP);
  assert_int_equal(outcome->role, ROLE_CLIENT);
  assert_null(outcome->id.module);
  assert_int_equal(outcome->process->pid, 77);
  assert_string_equal(outcome->process->name, "job");
  assert_int_equal(outcome->process->cgroups_size, sizeof paths);
  assert_memory_equal(outcome->process->cgroups, paths, sizeof paths);
  assert_int_equal(take(*state).count, 0);
}

static void a_native_infiniband_address_keeps_its_port(void **state) {
  struct record record = client();
  uint8_t *address = record.event.remote;

  memset(address, 0, EVENT_SOCKADDR_SIZE);
  memcpy(address, &(sa_family_t){AF_IB}, sizeof(sa_family_t));
  assert_int_equal(inet_pton(AF_INET6, "fe80::2", address + 8), 1);
  memcpy(address + 30, &(uint16_t){htons(988)}, sizeof(uint16_t));
  journal_add(*state, &record.event, &refused);
  assert_endpoint(&take(*state).outcomes->id.remote, "fe80::2", 988);
}

static void the_longest_run_of_cgroups_fits(void **state) {
  struct record record = client();

  record.event.cgroups_size = EVENT_CGROUPS_SIZE;
  journal_add(*state, &record.event, &refused);
  assert_int_equal(take(*state).outcomes->process->cgroups_size,
                   EVENT_CGROUPS_SIZE * sizeof "/");
}

static void a_module_keeps_one_pointer_from_read_to_read(void **state) {
  struct record record = client();

  record.event.is_module = true;
  strcpy(record.event.owner, "nvme_rdma");
  journal_add(*state, &record.event, &refused);
  const char *module = take(*state).outcomes->id.module;
  take(*state);
  journal_add(*state, &record.event, &refused);
  const struct outcome *outcome = take(*state).outcomes;
  assert_string_equal(module, "nvme_rdma");
  assert_ptr_equal(outcome->id.module, module);
  assert_null(outcome->process);
}

static void a_reading_is_in_order_and_outlasts_new_outcomes(void **state) {
  static const nanoseconds times[] = {20, 10, 40, 50, 30};
  struct record record = client();

  for (size_t i = 0; i < LENGTH(times); i++) {
    record.event.time = times[i];
    journal_add(*state, &record.event, &refused);
  }
  struct event_reading reading = take(*state);
  strcpy(record.event.owner, "later");
  journal_add(*state, &record.event, &refused);
  for (size_t i = 0; i < LENGTH(times); i++) {
    assert_int_equal(reading.outcomes[i].time, 10 * (i + 1));
    assert_string_equal(reading.outcomes[i].process->name, "job");
  }
}

static void only_chosen_devices_have_outcomes(void **state) {
  static const char *const devices[] = {"mlx5_0", "mlx5_1", "", "mlx5_0"};
  struct selection selection = {0};
  struct event_reading reading = {0};
  struct record record = client();
  struct error error;

  for (size_t i = 0; i < LENGTH(devices); i++) {
    record.event.time = i;
    record.event.has_device = *devices[i];
    snprintf(record.event.device, EVENT_NAME_SIZE, "%s", devices[i]);
    journal_add(*state, &record.event, &refused);
  }
  assert_int_equal(selection_add(&selection, "mlx5_1", &error), 0);
  journal_take(*state, &selection, &reading);
  selection_clear(&selection);
  assert_int_equal(reading.count, 2);
  assert_string_equal(reading.outcomes[0].device, "mlx5_1");
  assert_string_equal(reading.outcomes[1].device, "");
}

static void a_storm_is_counted_exactly_and_hides_nobody(void **state) {
  enum { STORM = 60000, PORTS = 3 };

  for (int read = 0; read < 2; read++) {
    struct record record = client();
    uint64_t counts[PORTS] = {0};
    nanoseconds duration = 0;

    for (uint32_t i = 0; i < STORM; i++) {
      record.event.time = i;
      set_address(record.event.local, 0xc0000201, i);
      set_address(record.event.remote, 0xc0000207, i % PORTS);
      journal_add(*state, &record.event, &refused);
    }
    record.event.time = STORM;
    strcpy(record.event.owner, "bystander");
    journal_add(*state, &record.event, &refused);

    struct event_reading reading = take(*state);
    assert_int_equal(reading.lost, 0);
    assert_int_equal(reading.count, OUTCOMES_KEPT_APART + PORTS + 1);
    for (size_t i = 0; i < reading.count - 1; i++) {
      const struct outcome *outcome = &reading.outcomes[i];
      counts[outcome->id.remote.port] += 1 + outcome->repeats;
      duration += outcome->duration;
    }
    for (int port = 0; port < PORTS; port++)
      assert_int_equal(counts[port], STORM / PORTS);
    assert_int_equal(reading.outcomes[reading.count - 2].time, STORM - 1);
    assert_int_equal(duration, STORM * refused.duration);
    assert_string_equal(reading.outcomes[reading.count - 1].process->name,
                        "bystander");
  }
}

static void outcomes_that_find_no_room_are_counted(void **state) {
  struct record record = client();

  for (uint32_t peer = 0; peer < MAX_OUTCOMES + 100; peer++) {
    set_address(record.event.remote, 0x0a000000 + peer, 4420);
    journal_add(*state, &record.event, &refused);
  }
  struct event_reading reading = take(*state);
  assert_int_equal(reading.count, MAX_OUTCOMES);
  assert_int_equal(reading.lost, 100);
  assert_int_equal(take(*state).lost, 0);
}

static void
an_outcome_is_lost_rather_than_kept_without_its_owner(void **state) {
  enum { PROCESSES = 20000 };
  struct record record = client();

  for (record.event.pid = 1; record.event.pid <= PROCESSES; record.event.pid++)
    journal_add(*state, &record.event, &refused);
  struct event_reading reading = take(*state);
  assert_in_range(reading.count, 5000,
                  MAX_PROCESS_BYTES / sizeof(struct process));
  assert_int_equal(reading.count + reading.lost, PROCESSES);
  for (size_t i = 0; i < reading.count; i++)
    assert_int_equal(reading.outcomes[i].process->pid, i + 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void) {
  const struct CMUnitTest tests[] = {
      CASE(an_outcome_has_all_that_rules_ask_of),
      CASE(a_native_infiniband_address_keeps_its_port),
      CASE(the_longest_run_of_cgroups_fits),
      CASE(a_module_keeps_one_pointer_from_read_to_read),
      CASE(a_reading_is_in_order_and_outlasts_new_outcomes),
      CASE(only_chosen_devices_have_outcomes),
      CASE(a_storm_is_counted_exactly_and_hides_nobody),
      CASE(outcomes_that_find_no_room_are_counted),
      CASE(an_outcome_is_lost_rather_than_kept_without_its_owner),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
