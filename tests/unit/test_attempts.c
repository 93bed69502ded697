/* From the tracer's events to endings. Each story is what the kernel traces of
 * one ID, and how it must be judged. */
#include "test.h"

#include "../../plugin/source/events/attempts.h"

enum { MAX_STEPS = 6, DEVICE = 3, STEP_TIME = 1000 };

struct step {
  uint8_t type;
  uint8_t state;
  uint8_t handshake;
  int32_t status;
};

struct story {
  const char *name;
  enum { CLIENT = 0, SERVER = 1, IWARP = 2, NO_DEVICE = 4, OLD = 8 } traits;
  const char *endings;
  struct step steps[MAX_STEPS]; /* up to EVENT_DESTROY */
};

/* clang-format off */
#define STEP(type, handshake, status) {EVENT_##type, CM_CONNECT, HANDSHAKE_##handshake, status}
#define SENDS STEP(SEND_REQUEST, OVER, 0)
#define IS_ASKED STEP(CONNECT_REQUEST, WAITING, 0)
#define CONNECTS STEP(ESTABLISHED, CONNECTED, 0)
#define DISCONNECTS {EVENT_DISCONNECTED, CM_DISCONNECT, HANDSHAKE_CONNECTED, 0}
#define DIES(state, handshake) {EVENT_DESTROY, CM_##state, HANDSHAKE_##handshake, 0}
#define FINDS_NO_ADDRESS {EVENT_ADDR_ERROR, CM_ADDR_BOUND, HANDSHAKE_NONE, -ETIMEDOUT}
#define FINDS_ROUTE {EVENT_ROUTE_RESOLVED, CM_ROUTE_RESOLVED, HANDSHAKE_NONE, 0}
#define ON_IWARP(type, status) STEP(type, UNKNOWN, status)

static const struct story stories[] = {
  {"a kernel client", CLIENT, "established closed",
   {SENDS, CONNECTS, DISCONNECTS, DIES(DISCONNECT, OVER)}},
  {"a client in user space, killed", CLIENT, "established closed",
   {SENDS, STEP(CONNECT_RESPONSE, WAITING, 0), DIES(CONNECT, CONNECTED)}},
  {"a client that never confirms", CLIENT, "established closed",
   {SENDS, STEP(CONNECT_RESPONSE, WAITING, 0), STEP(REJECTED, OVER, 4), DIES(CONNECT, OVER)}},
  {"a server", SERVER, "established closed",
   {IS_ASKED, CONNECTS, DISCONNECTS, DIES(DISCONNECT, OVER)}},
  {"a server whose peer's farewell overtakes its confirmation", SERVER, "established closed",
   {IS_ASKED, DISCONNECTS, DIES(DISCONNECT, OVER)}},
  {"a server that is killed just as it is established", SERVER, "established closed",
   {IS_ASKED, DIES(CONNECT, CONNECTED)}},
  {"a device that is removed", CLIENT, "established closed",
   {SENDS, CONNECTS, DIES(DEVICE_REMOVAL, CONNECTED)}},
  {"nothing listens", CLIENT, "no_listener",
   {SENDS, STEP(REJECTED, OVER, 8), DIES(CONNECT, OVER)}},
  {"the peer says no", CLIENT, "rejected",
   {SENDS, STEP(REJECTED, OVER, 28), DIES(CONNECT, OVER)}},
  {"no answer", CLIENT, "unreachable",
   {SENDS, STEP(UNREACHABLE, OVER, -ETIMEDOUT), DIES(CONNECT, OVER)}},
  {"a client that loses patience", CLIENT, "abandoned",
   {SENDS, DIES(CONNECT, WAITING)}},
  {"a client whose QP fails", CLIENT, "abandoned",
   {SENDS, STEP(SEND_REJECT, WAITING, 0), STEP(CONNECT_ERROR, OVER, -EINVAL), DIES(CONNECT, OVER)}},
  {"a server says no", SERVER, "declined",
   {IS_ASKED, STEP(SEND_REJECT, WAITING, 0), DIES(CONNECT, OVER)}},
  {"a server says no to a client that has left", SERVER, "rejected",
   {IS_ASKED, STEP(REJECTED, OVER, 4), STEP(SEND_REJECT, OVER, 0), DIES(CONNECT, OVER)}},
  {"a full backlog", SERVER, "declined", {IS_ASKED, DIES(CONNECT, NONE)}},
  {"a server that never answers", SERVER, "abandoned", {IS_ASKED, DIES(CONNECT, WAITING)}},
  {"a request that fits no device", SERVER | NO_DEVICE, "declined", {DIES(CONNECT, NONE)}},
  {"no neighbour", NO_DEVICE, "unresolved", {FINDS_NO_ADDRESS, DIES(ADDR_BOUND, NONE)}},
  {"no route at all", NO_DEVICE, "unresolved", {DIES(ADDR_BOUND, NONE)}},
  {"no path", CLIENT, "unresolved",
   {{EVENT_ROUTE_ERROR, CM_ADDR_RESOLVED, HANDSHAKE_NONE, -EINVAL}, DIES(ADDR_RESOLVED, NONE)}},
  {"an ID that tries three times", CLIENT, "unresolved unresolved established closed",
   {FINDS_NO_ADDRESS, FINDS_NO_ADDRESS, SENDS, CONNECTS, DIES(CONNECT, CONNECTED)}},
  {"a look-up that is given up", NO_DEVICE, "abandoned", {DIES(ADDR_QUERY, NONE)}},
  {"a route and no request", CLIENT, "abandoned", {DIES(ROUTE_RESOLVED, NONE)}},
  {"a search for a device", CLIENT, "", {DIES(ADDR_RESOLVED, NONE)}},
  {"an iWARP client, told twice of the end", IWARP, "established closed",
   {FINDS_ROUTE, ON_IWARP(ESTABLISHED, 0), ON_IWARP(DISCONNECTED, 0), ON_IWARP(DISCONNECTED, 0), DIES(CONNECT, UNKNOWN)}},
  {"Soft-iWARP refuses at once", IWARP, "abandoned", {FINDS_ROUTE, DIES(ROUTE_RESOLVED, NONE)}},
  {"an iWARP peer says no", IWARP, "rejected",
   {FINDS_ROUTE, ON_IWARP(REJECTED, -ECONNRESET), DIES(CONNECT, UNKNOWN)}},
  {"an iWARP peer is out of reach", IWARP, "unreachable",
   {FINDS_ROUTE, ON_IWARP(CONNECT_ERROR, -EHOSTUNREACH), DIES(CONNECT, UNKNOWN)}},
  {"an iWARP server says no", IWARP | SERVER, "declined",
   {ON_IWARP(CONNECT_REQUEST, 0), DIES(CONNECT, UNKNOWN)}},
  {"an old connection ends", OLD, "closed", {DISCONNECTS, DIES(DISCONNECT, OVER)}},
  {"an old connection is killed", OLD, "closed", {DIES(CONNECT, CONNECTED)}},
  {"an old failure is let go", OLD, "", {DIES(CONNECT, OVER)}},
  {"an old request is accepted", OLD | SERVER, "established closed",
   {CONNECTS, DIES(CONNECT, CONNECTED)}},
  {"an old request is given up", OLD, "abandoned", {DIES(CONNECT, WAITING)}},
};
/* clang-format on */

/* An ID on its way through a story. */
struct life {
  const struct story *story;
  size_t next;
  uint32_t slot; /* decides its address */
  uint32_t number;
  bool has_lost_events;
  bool was_established;
  unsigned outcomes; /* other than closed */
  char endings[128];
};

static nanoseconds now = SECOND;

static bool is_over(const struct life *life) {
  return life->next && life->story->steps[life->next - 1].type == EVENT_DESTROY;
}

static struct event next_event(struct life *life) {
  const struct step *step = &life->story->steps[life->next++];

  life->was_established |=
      step->type == EVENT_ESTABLISHED || step->type == EVENT_CONNECT_RESPONSE;
  return (struct event){
      .address = UINT64_C(0xffff888000000000) + life->slot * UINT64_C(2048),
      .serial = life->number,
      .time = now += STEP_TIME,
      .status = step->status,
      .device_index = DEVICE,
      .number = life->number,
      .type = step->type,
      .state = step->state,
      .handshake = step->handshake,
      .has_device = !(life->story->traits & NO_DEVICE),
      .is_server = life->story->traits & SERVER,
      .is_iwarp = life->story->traits & IWARP,
  };
}

static struct endings advance(struct attempts *attempts, struct life *life) {
  struct event event = next_event(life);
  struct endings endings = attempts_judge(attempts, &event);

  for (size_t i = 0; i < endings.count; i++) {
    const struct ending *ending = &endings.items[i];
    size_t used = strlen(life->endings);
    snprintf(life->endings + used, sizeof life->endings - used, "%s%s",
             used ? " " : "",
             ending->kind == OUTCOME_FAILED ? reason_names[ending->reason]
                                            : outcome_kind_names[ending->kind]);
    life->outcomes += ending->kind != OUTCOME_CLOSED;
  }
  return endings;
}

static void check_endings(const struct life *life) {
  if (strcmp(life->endings, life->story->endings) != 0)
    fail_msg("%s: \"%s\", not \"%s\"", life->story->name, life->endings,
             life->story->endings);
}

static struct life life_of(const char *name, uint32_t number) {
  size_t i = 0;
  while (strcmp(stories[i].name, name) != 0)
    assert_true(++i < LENGTH(stories));
  return (struct life){.story = &stories[i], .slot = number, .number = number};
}

static bool is_listed(struct attempts *attempts, const struct life *life) {
  id_set set = {0};
  assert_int_equal(attempts_list_unanswered(attempts, &set), 0);
  assert_false(id_set_has(&set, DEVICE + 1, life->number));
  bool listed = id_set_has(&set, DEVICE, life->number);
  free(set.items);
  return listed;
}

static uint32_t roll(uint64_t *seed, size_t sides) {
  *seed = *seed * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)((*seed >> 33) % sides);
}

/* What holds whatever is lost: no attempt counts twice, and none is said to be
 * established that was not. */
static void check_despite_losses(const struct life *life) {
  const char *truth = life->story->endings;
  unsigned attempts = strstr(truth, "unresolved unresolved") ? 3 : 1;

  if (life->outcomes > attempts ||
      (strstr(life->endings, "established") && !strstr(truth, "established")))
    fail_msg("%s: \"%s\"", life->story->name, life->endings);
}

/* Stories interleave at random, and each address is used again at once. */
static void play(uint64_t seed, unsigned percent_lost) {
  enum { LIVES = 40, EVENTS = 3000 };
  struct attempts *attempts = attempts_new();
  struct life lives[LIVES] = {0};
  id_set set = {0};
  uint32_t number = 0;

  for (int i = 1; i <= EVENTS; i++) {
    uint32_t slot = roll(&seed, LIVES);
    struct life *life = &lives[slot];
    if (!life->story || is_over(life))
      *life = (struct life){.story = &stories[roll(&seed, LENGTH(stories))],
                            .slot = slot,
                            .number = ++number};

    if (roll(&seed, 100) < percent_lost) {
      next_event(life);
      attempts_doubt(attempts);
      life->has_lost_events = true;
    } else {
      advance(attempts, life);
    }
    if (is_over(life))
      (percent_lost ? check_despite_losses : check_endings)(life);
    /* Another ID's loss may cost a failure, but never a success. */
    if (is_over(life) && life->was_established && !life->has_lost_events)
      check_endings(life);

    if (i % 1000)
      continue;
    assert_int_equal(attempts_list_unanswered(attempts, &set), 0);
    for (life = lives; life < lives + LIVES; life++)
      if (life->was_established && !life->has_lost_events)
        assert_false(id_set_has(&set, DEVICE, life->number));
  }
  assert_int_equal(attempts_take_overflow(attempts), 0);
  free(set.items);
  attempts_free(attempts);
}

TEST(each_story_has_its_endings) {
  struct attempts *attempts = attempts_new();
  for (uint32_t i = 0; i < LENGTH(stories); i++) {
    struct life life = {.story = &stories[i], .number = i};
    while (!is_over(&life))
      advance(attempts, &life);
    check_endings(&life);
  }
  attempts_free(attempts);
}

TEST(the_order_of_different_ids_does_not_matter) {
  for (uint64_t seed = 0; seed < extent("SEEDS", 40); seed++)
    play(seed, 0);
}

TEST(losses_count_nothing_twice_and_invent_no_success) {
  for (uint64_t seed = 0; seed < extent("SEEDS", 90); seed++)
    play(seed, (unsigned[]){1, 10, 50}[seed % 3]);
}

TEST(durations_are_given_only_for_what_was_seen_to_begin) {
  struct attempts *attempts = attempts_new();
  struct life life = life_of("a kernel client", 1);

  advance(attempts, &life);
  now += 5 * SECOND;
  struct ending ending = advance(attempts, &life).items[0];
  assert_true(ending.has_duration);
  assert_int_equal(ending.duration, 5 * SECOND + STEP_TIME);
  now += 60 * SECOND;
  assert_int_equal(advance(attempts, &life).items[0].duration,
                   60 * SECOND + STEP_TIME);

  life = life_of("an old request is accepted", 2);
  assert_false(advance(attempts, &life).items[0].has_duration);
  assert_true(advance(attempts, &life).items[0].has_duration);
  life = life_of("an old connection ends", 3);
  assert_false(advance(attempts, &life).items[0].has_duration);
  attempts_free(attempts);
}

TEST(an_id_is_unanswered_until_it_is_established) {
  struct attempts *attempts = attempts_new();
  struct life life = life_of("a server", 1);

  assert_false(is_listed(attempts, &life));
  advance(attempts, &life);
  assert_true(is_listed(attempts, &life));
  advance(attempts, &life);
  assert_false(is_listed(attempts, &life));
  attempts_free(attempts);
}

TEST(a_failed_id_is_unanswered_until_a_read_after_it_has_gone) {
  struct attempts *attempts = attempts_new();
  struct life life = life_of("nothing listens", 1);

  while (!is_over(&life)) {
    advance(attempts, &life);
    assert_true(is_listed(attempts, &life));
  }
  assert_false(is_listed(attempts, &life));
  attempts_free(attempts);
}

TEST(a_loss_leaves_no_attempt_open) {
  struct attempts *attempts = attempts_new();
  struct life before = life_of("a kernel client", 1);
  struct life after = life_of("a kernel client", 2);

  advance(attempts, &before);
  next_event(&before);
  attempts_doubt(attempts);
  advance(attempts, &after);
  assert_false(is_listed(attempts, &before));
  assert_true(is_listed(attempts, &after));

  /* Its end shows that it was established, but not when. */
  assert_false(advance(attempts, &before).items[0].has_duration);
  check_endings(&before);
  attempts_free(attempts);
}

TEST(connections_give_way_to_open_attempts) {
  struct attempts *attempts = attempts_new();
  struct life waiting = life_of("no answer", 0);
  struct life first = life_of("a client in user space, killed", 1);

  advance(attempts, &waiting);
  advance(attempts, &first);
  advance(attempts, &first);
  for (uint32_t number = 2; number < 2 * MAX_FOLLOWED_IDS; number++) {
    struct life life = life_of("a kernel client", number);
    advance(attempts, &life);
    advance(attempts, &life);
    assert_string_equal(life.endings, "established");
  }
  assert_true(is_listed(attempts, &waiting));
  assert_int_equal(attempts_take_overflow(attempts), 0);
  assert_false(advance(attempts, &first).items[0].has_duration);
  check_endings(&first);
  attempts_free(attempts);
}

TEST(open_attempts_that_find_no_room_are_counted) {
  enum { COUNT = 2 * MAX_FOLLOWED_IDS };
  struct attempts *attempts = attempts_new();
  id_set set = {0};

  for (uint32_t number = 0; number < COUNT; number++) {
    struct life life = life_of("a kernel client", number);
    advance(attempts, &life);
  }
  assert_int_equal(attempts_list_unanswered(attempts, &set), 0);
  assert_in_range(set.count, MAX_FOLLOWED_IDS * 99 / 100, MAX_FOLLOWED_IDS);
  assert_int_equal(attempts_take_overflow(attempts), COUNT - set.count);
  assert_int_equal(attempts_take_overflow(attempts), 0);
  free(set.items);
  attempts_free(attempts);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_story_has_its_endings),
      cmocka_unit_test(the_order_of_different_ids_does_not_matter),
      cmocka_unit_test(losses_count_nothing_twice_and_invent_no_success),
      cmocka_unit_test(durations_are_given_only_for_what_was_seen_to_begin),
      cmocka_unit_test(an_id_is_unanswered_until_it_is_established),
      cmocka_unit_test(
          a_failed_id_is_unanswered_until_a_read_after_it_has_gone),
      cmocka_unit_test(a_loss_leaves_no_attempt_open),
      cmocka_unit_test(connections_give_way_to_open_attempts),
      cmocka_unit_test(open_attempts_that_find_no_room_are_counted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
