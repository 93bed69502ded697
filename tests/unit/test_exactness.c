/* A seeded property: whatever else happens to the table, an ID that exists
 * throughout a read is in it once, in its current state. SEEDS sets how many
 * worlds are tried. */
#include "test.h"

#include "../../plugin/source/nldev/requests.h"

enum { READS_PER_WORLD = 8, MAX_DEATHS = 1 << 20 };

/* Rates are in events for 10,000 ticks; a tick is about one row or one get. */
static struct world {
  struct model_device *device;
  size_t usual_size;
  uint32_t spacing; /* the most numbers between two IDs that last */
  uint32_t replacements;
  uint32_t deaths;
  uint32_t flashes; /* IDs that live for a moment */
  uint32_t blocks;
  uint32_t changes;
  uint32_t listeners;
  uint16_t next_local_port;
  uint64_t read_began;
  uint64_t device_goes_at;
  uint32_t died[MAX_DEATHS]; /* during this read */
  size_t died_count;
} world;

static bool happens(uint32_t rate) {
  return rate && model_random(10000) < rate;
}

#define ONE_OF(...)                                                            \
  ((const uint32_t[]){                                                         \
      __VA_ARGS__}[model_random(LENGTH(((const uint32_t[]){__VA_ARGS__})))])

static void give_birth(bool is_wildcard) {
  uint32_t last_port = world.device->last_port;
  model_add_id(
      world.device,
      (struct model_id){
          .port = is_wildcard || !last_port ? 0 : 1 + model_random(last_port),
          .state = is_wildcard ? CM_LISTEN : CM_ADDR_BOUND,
          .module = "owner",
          .local = is_wildcard ? "0.0.0.0" : "192.0.2.1",
          .local_port = (uint16_t)(world.next_local_port++ % 60000 + 1)});
}

static void kill_ids(size_t count) {
  struct model_device *device = world.device;
  if (count > device->id_count)
    count = device->id_count;

  /* Deaths at the start of the table are the worst for a dump. */
  uint32_t choices = (uint32_t)(device->id_count - count + 1);
  size_t first = model_random(model_random(2) ? choices : choices / 16 + 1);
  for (size_t i = 0; i < count && world.died_count < MAX_DEATHS; i++)
    world.died[world.died_count++] = device->ids[first + i].number;
  model_remove_ids(device, first, count);
}

static void change_a_state(void) {
  struct model_id *id =
      &world.device->ids[model_random((uint32_t)world.device->id_count)];
  if (id->state != CM_LISTEN) {
    id->state = (uint8_t)ONE_OF(CM_ADDR_RESOLVED, CM_CONNECT, CM_DISCONNECT);
    id->changed_at = kernel.ticks;
  }
}

static void churn(void) {
  if (!world.device)
    return;
  if (kernel.ticks >= world.device_goes_at && !kernel.holds_device) {
    model_remove_device(world.device);
    world.device = NULL;
    return;
  }
  if (happens(world.replacements)) {
    kill_ids(1);
    give_birth(false);
  }
  if (happens(world.deaths))
    kill_ids(1);
  if (happens(world.flashes))
    world.device->next_number += 1 + model_random(20);
  if (happens(world.blocks) && world.device->id_count > world.usual_size / 2)
    kill_ids(world.usual_size / 16);
  if (happens(world.changes) && world.device->id_count)
    change_a_state();
  if (happens(world.listeners))
    give_birth(true);
}

static void refill(void) {
  while (world.device->id_count < world.usual_size)
    give_birth(false);
}

static void make_world(uint64_t seed) {
  model_reset(seed);
  model_random(1);
  world.device = model_add_device("dev", ONE_OF(1, 1, 1, 2, 3, 0));
  world.usual_size = ONE_OF(0, 5, 12, 100, 700, 700, 4500, 6000);
  world.spacing = ONE_OF(0, 0, 3, 300000);
  world.replacements = ONE_OF(0, 0, 2, 200);
  world.deaths = ONE_OF(0, 0, 2, 50);
  world.flashes = ONE_OF(0, 0, 100);
  world.blocks = ONE_OF(0, 0, 2);
  world.changes = ONE_OF(0, 100);
  world.listeners = ONE_OF(0, 0, 1);
  world.device_goes_at = model_random(8) ? UINT64_MAX : model_random(30000);
  kernel.queue_limit = ONE_OF(128, 128, 20);
  kernel.small_reply_percent = ONE_OF(0, 0, 30);

  world.device->next_number = ONE_OF(0, 0, 0x7fffff00, UINT32_MAX - 3000);
  for (size_t i = 0; i < world.usual_size; i++) {
    world.device->next_number += model_random(world.spacing + 1);
    give_birth(model_random(200) == 0);
  }
  /* A lap later, the kernel is numbering just below or among the old IDs. */
  if (world.usual_size && model_random(3) == 0)
    world.device->next_number =
        world.device
            ->ids[model_random(2) ? world.usual_size - 1
                                  : model_random((uint32_t)world.usual_size)]
            .number -
        model_random(2000);
}

static void pass_the_interval(void) {
  uint64_t goes_at = world.device_goes_at;

  world.device_goes_at = UINT64_MAX;
  for (uint32_t ticks = ONE_OF(0, 1000, 30000); ticks; ticks--)
    churn();
  world.device_goes_at = goes_at;
  if (model_random(4) == 0)
    world.device->next_number += ONE_OF(100, 5000, 3000000);
  if (model_random(2))
    refill();
  world.died_count = 0;
  world.read_began = ++kernel.ticks;
}

static int compare_numbers(const void *a, const void *b) {
  return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

typedef ARRAY(struct cm_id) row_list;

/* Gives what is wrong with rows that are sorted by number, or NULL. */
static const char *judge(const row_list *rows) {
  const struct model_device *device = world.device;
  size_t lasting = 0;

  qsort(world.died, world.died_count, sizeof *world.died, compare_numbers);
  for (size_t i = 0; i < rows->count; i++) {
    const struct cm_id *row = &rows->items[i];
    size_t place = model_position(device, row->number);

    if (i > 0 && row->number <= row[-1].number)
      return "an ID is there twice, or out of order";
    if (place == device->id_count || device->ids[place].number != row->number) {
      if (!bsearch(&row->number, world.died, world.died_count,
                   sizeof *world.died, compare_numbers))
        return "an ID is there that went before the read";
      continue;
    }
    const struct model_id *id = &device->ids[place];
    lasting += id->born_at < world.read_began;
    if (id->changed_at < world.read_began &&
        (id->state != row->state || id->local_port != row->local.port))
      return "an ID is there as it used to be";
  }
  for (size_t i = 0; i < device->id_count; i++)
    lasting -= device->ids[i].born_at < world.read_began;
  return lasting ? "an ID is missing" : NULL;
}

struct reader {
  struct nldev *nldev;
  struct id_reader *census;
  struct device_info device;
  row_list rows;
  nanoseconds now;
};

static void append(row_list *rows, const struct cm_id *id) {
  struct cm_id *row = array_append(rows);
  assert_non_null(row);
  *row = *id;
}

static int read_by_census(struct reader *reader) {
  struct id_table result;
  int status = id_reader_read(reader->census, reader->nldev, &reader->device,
                              reader->now, &result);
  for (size_t i = 0; status == 0 && i < result.count; i++)
    append(&reader->rows, id_reader_row(reader->census, i));
  return status;
}

static int append_page(const struct page *page, void *rows) {
  for (size_t i = 0; i < page->count; i++)
    append(rows, &page->rows[i]);
  return 0;
}

static int read_by_plain_dump(struct reader *reader) {
  return nldev_dump_ids(reader->nldev, &reader->device, 0, append_page,
                        &reader->rows);
}

/* Gives the first thing that `read` gets wrong in this world, or NULL. */
static const char *try_world(uint64_t seed, int (*read)(struct reader *)) {
  struct reader reader = {.nldev = nldev_new(), .census = id_reader_new()};
  device_list devices = {0};
  const char *fault = NULL;

  make_world(seed);
  assert_int_equal(nldev_list_devices(reader.nldev, &devices), 0);
  reader.device = devices.items[0];
  kernel.meanwhile = churn;
  for (int i = 0; i < READS_PER_WORLD && world.device && !fault; i++) {
    pass_the_interval();
    reader.now += SECOND * ONE_OF(10, 10, 10, 10, 10, 4000);
    reader.rows.count = 0;
    int status = read(&reader);
    nldev_close(reader.nldev);

    if (!world.device)
      fault = status == 0 || status == -EINVAL ? NULL : strerror(-status);
    else
      fault = status ? strerror(-status) : judge(&reader.rows);
  }

  free(devices.items);
  free(reader.rows.items);
  id_reader_free(reader.census);
  nldev_free(reader.nldev);
  model_reset(0);
  return fault;
}

TEST(the_census_is_exact_in_every_world) {
  for (unsigned long seed = extent("FIRST_SEED", 1);
       seed <= extent("SEEDS", 250); seed++) {
    const char *fault = try_world(seed, read_by_census);
    if (fault)
      fail_msg("seed %lu: %s", seed, fault);
  }
}

TEST(a_plain_dump_fails_the_same_judge) {
  int lossy_worlds = 0;
  for (uint64_t seed = 1; seed <= 40; seed++) {
    const char *fault = try_world(seed, read_by_plain_dump);
    lossy_worlds += fault && strcmp(fault, "an ID is missing") == 0;
  }
  assert_in_range(lossy_worlds, 5, 39);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_census_is_exact_in_every_world),
      cmocka_unit_test(a_plain_dump_fails_the_same_judge),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
