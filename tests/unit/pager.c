#include "pager.h"

struct pager pager;

void pager_reset(void) {
  pager.pages = pager.okays = pager.open_count = 0;
  pager.last = (struct told){0};
}

static void join(char out[SENTENCE_SIZE], const string_list *names) {
  snprintf(out, SENTENCE_SIZE, "|");
  FOR_EACH (name, names)
    snprintf(out + strlen(out), SENTENCE_SIZE - strlen(out), "%s|", *name);
}

static struct told as_told(const struct problem *problem) {
  struct told told = {.kind = problem->kind,
                      .severity = problem->severity,
                      .impact = problem->impact};

  memcpy(told.id, problem->id, sizeof told.id);
  memcpy(told.message, problem->message, sizeof told.message);
  memcpy(told.peer, problem->peer, sizeof told.peer);
  join(told.sessions, &problem->sessions);
  join(told.targets, &problem->targets);
  join(told.volumes, &problem->volumes);
  return told;
}

void pager_take(const struct health_report *health) {
  FOR_EACH (notice, &health->notices) {
    struct told *place = pager.open;
    struct told *end = pager.open + pager.open_count;

    pager.last = as_told(&notice->problem);
    while (place < end && strcmp(place->id, pager.last.id) != 0)
      place++;
    assert_true(place < end || !notice->has_closed);
    if (place < end && !notice->has_closed &&
        place->kind > PROBLEM_LISTENER_GONE)
      assert_int_not_equal(place->severity, pager.last.severity);
    assert_true(pager.open_count < LENGTH(pager.open));
    pager.open_count += place == end;
    *place = notice->has_closed ? pager.open[--pager.open_count] : pager.last;

    assert_true(notice->problem.message[0]);
    for (const char *next = notice->problem.message; *next; next++)
      assert_true((unsigned char)*next >= ' ');
    ++*(notice->has_closed ? &pager.okays : &pager.pages);
  }
}
