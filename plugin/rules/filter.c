#include "term.h"

/* Finds the end of a key's terms. */
static int compare_after(const void *key, const void *term) {
  return (const struct key *)key >= ((const struct term *)term)->key ? 1 : -1;
}

int filter_add(struct filter *filter, const struct key *key, const char *value,
               struct error *error) {
  struct term term = {.key = key, .high = UINT32_MAX};

  if (key->type->parse(&term, value, error))
    return -1;
  size_t place = array_lower_bound(&filter->terms, key, compare_after);
  struct term *slot = array_insert(&filter->terms, place);
  if (!slot) {
    free(term.pattern);
    return error_set(error, "out of memory");
  }
  *slot = term;
  return 0;
}

bool filter_has(const struct filter *filter, const struct key *key) {
  size_t end = array_lower_bound(&filter->terms, key, compare_after);
  return end > 0 && filter->terms.items[end - 1].key == key;
}

bool filter_matches(const struct filter *filter,
                    const struct candidate *candidate) {
  const struct term *terms = filter->terms.items;

  for (size_t i = 0; i < filter->terms.count;) {
    const struct key *key = terms[i].key;
    struct fact fact = key->fact_of(candidate);
    bool matched = false;
    for (; i < filter->terms.count && terms[i].key == key; i++)
      matched = matched || term_matches(&terms[i], fact);
    if (!matched)
      return false;
  }
  return true;
}

void filter_clear(struct filter *filter) {
  FOR_EACH (term, &filter->terms)
    free(term->pattern);
  free(filter->terms.items);
  *filter = (struct filter){0};
}
