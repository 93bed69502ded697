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

/* Frees a place if need be, and says whether there is one. */
static bool make_room(subject_list *subjects, struct cap cap) {
  const struct subject *idlest = NULL;
  size_t idlest_index = 0;
  size_t taken = 0;

  for (size_t i = 0; i < subjects->count; i++) {
    const struct subject *subject = subjects->items[i];
    if (subject->kind != cap.kind || !subject->holds_place)
      continue;
    taken++;
    if (subject->is_idle &&
        (!idlest || subject->idle_since < idlest->idle_since)) {
      idlest = subject;
      idlest_index = i;
    }
  }
  if (taken < cap.places)
    return true;
  if (idlest)
    subjects_remove(subjects, idlest_index);
  return idlest != NULL;
}

static int admit(subject_list *subjects, struct cap cap,
                 const newcomer_list *newcomers) {
  const struct name other = name_of(cap.prefix, "other");
  const struct name unknown = name_of(cap.prefix, "unknown");
  bool has_room = true;

  for (size_t i = 0; i < newcomers->count; i++) {
    struct claim *claim = newcomers->items[i].claim;
    bool needs_place = strcmp(claim->name.text, other.text) != 0 &&
                       strcmp(claim->name.text, unknown.text) != 0 &&
                       !subjects_find(subjects, &claim->name);
    if (needs_place)
      has_room = has_room && make_room(subjects, cap);

    claim->subject = subjects_get(
        subjects, cap.kind, needs_place && !has_room ? &other : &claim->name);
    if (!claim->subject)
      return -ENOMEM;
    claim->subject->holds_place |= needs_place && has_room;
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

  rank(&newcomers);
  int status = admit(subjects, cap, &newcomers);
  free(newcomers.items);
  return status;
}
