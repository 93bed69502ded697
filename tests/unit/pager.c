#include "pager.h"

struct pager pager;

static char open_names[1024][NAME_SIZE];

void pager_reset(void) {
  pager = (struct pager){0};
  memset(open_names, 0, sizeof open_names);
}

static char *find_open(const char *name) {
  for (size_t i = 0; i < LENGTH(open_names); i++)
    if (strcmp(open_names[i], name) == 0)
      return open_names[i];
  return NULL;
}

void pager_take(const struct health_report *health) {
  FOR_EACH (notice, &health->notices) {
    char name[NAME_SIZE];

    name_problem(&notice->problem, name);
    char *place = find_open(name);
    assert_int_equal(place != NULL, notice->has_closed);
    if (place)
      *place = '\0';
    else
      snprintf(find_open(""), NAME_SIZE, "%s", name);

    assert_true(notice->problem.message[0]);
    for (const char *next = notice->problem.message; *next; next++)
      assert_true((unsigned char)*next >= ' ');
    ++*(notice->has_closed ? &pager.okays : &pager.pages);
    pager.last = notice->problem;
  }
}
