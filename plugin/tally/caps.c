#include "caps.h"

#include <errno.h>
#include <string.h>

struct newcomer {
  struct claim *claim;
  size_t ids; /* of all claims with its name */
};

typedef ARRAY(struct newcomer) newcomer_list;

static int by_name(const void *a, const void *b) {
  return strcmp(((const struct newcomer *)a)->claim->name.text,
                ((const struct newcomer *)b)->claim->name.text);
}

static int largest_first(const void *a, const void *b) {
  int order = COMPARE(((const struct newcomer *)b)->ids,
                      ((const struct newcomer *)a)->ids);
  return order ? order : by_name(a, b);
}

static void rank(newcomer_list *newcomers) {
  struct newcomer *items = newcomers->items;

  array_sort(newcomers, by_name);
  for (size_t first = 0, end = 0; first < newcomers->count;) {
    size_t ids = 0;
    while (end < newcomers->count && by_name(&items[first], &items[end]) == 0)
      ids += items[end++].claim->ids;
    while (first < end)
      items[first++].ids = ids;
  }
  array_sort(newcomers, largest_first);
}

struct vacancies {
  size_t free_places;
  subject_list idle; /* the one that has been empty longest comes last */
};

static int idlest_last(const void *a_pointer, const void *b_pointer) {
  const struct subject *a = *(struct subject *const *)a_pointer;
  const struct subject *b = *(struct subject *const *)b_pointer;
  int order = COMPARE(b->idle_since, a->idle_since);
  return order ? order : strcmp(b->name.text, a->name.text);
}

static int find_vacancies(const subject_list *subjects, struct cap cap,
                          struct vacancies *vacancies) {
  if (array_reserve(&vacancies->idle, subjects->count))
    return -ENOMEM;
  vacancies->free_places = cap.places;
  for (size_t i = 0; i < subjects->count; i++) {
    struct subject *subject = subjects->items[i];
    if (subject->kind != cap.kind || !subject->holds_place)
      continue;
    vacancies->free_places--;
    if (subject->is_idle)
      vacancies->idle.items[vacancies->idle.count++] = subject;
  }
  array_sort(&vacancies->idle, idlest_last);
  return 0;
}

static bool take_place(subject_list *subjects, struct vacancies *vacancies) {
  if (vacancies->free_places)
    vacancies->free_places--;
  else if (vacancies->idle.count)
    subjects_remove(subjects, vacancies->idle.items[--vacancies->idle.count]);
  else
    return false;
  return true;
}

static int admit(subject_list *subjects, struct cap cap,
                 const newcomer_list *newcomers, struct vacancies *vacancies) {
  const struct name other = name_of(cap.prefix, "other");
  const struct name unknown = name_of(cap.prefix, "unknown");

  for (size_t i = 0; i < newcomers->count; i++) {
    struct claim *claim = newcomers->items[i].claim;
    bool needs_place = strcmp(claim->name.text, other.text) != 0 &&
                       strcmp(claim->name.text, unknown.text) != 0 &&
                       !subjects_find(subjects, &claim->name);
    bool has_place = needs_place && take_place(subjects, vacancies);

    claim->subject = subjects_get(
        subjects, cap.kind, needs_place && !has_place ? &other : &claim->name);
    if (!claim->subject)
      return -ENOMEM;
    claim->subject->holds_place |= has_place;
  }
  return 0;
}

int settle_claims(subject_list *subjects, struct cap cap,
                  const claim_list *claims) {
  newcomer_list newcomers = {0};

  for (size_t i = 0; i < claims->count; i++) {
    struct claim *claim = &claims->items[i];
    if (claim->ids == 0)
      continue;
    claim->subject = subjects_find(subjects, &claim->name);
    if (claim->subject) {
      claim->subject->is_idle = false;
      continue;
    }
    struct newcomer *newcomer = array_append(&newcomers);
    if (!newcomer) {
      free(newcomers.items);
      return -ENOMEM;
    }
    newcomer->claim = claim;
  }

  if (newcomers.count == 0)
    return 0;

  struct vacancies vacancies = {0};
  rank(&newcomers);
  int status = find_vacancies(subjects, cap, &vacancies);
  if (status == 0)
    status = admit(subjects, cap, &newcomers, &vacancies);
  free(vacancies.idle.items);
  free(newcomers.items);
  return status;
}
