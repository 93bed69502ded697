#include "term.h"

/* Finds the end of a key's terms. */
static int compare_after(const void *key, const void *term) {
  return (const struct key *)key >= ((const struct term *)term)->key ? 1 : -1;
}

size_t filter_key_end(const struct filter *filter, const struct key *key) {
  return array_lower_bound(&filter->terms, key, compare_after);
}

static int add_term(struct filter *filter, struct term term, const char *value,
                    struct error *error) {
  if (term.key->type->parse(&term, value, error))
    return -1;
  struct term *slot =
      array_insert(&filter->terms, filter_key_end(filter, term.key));
  if (!slot) {
    free(term.pattern);
    return error_set(error, "out of memory");
  }
  *slot = term;
  return 0;
}

int add_as_written(struct filter *filter, const struct key *key,
                   const char *value, struct error *error) {
  return add_term(filter, (struct term){.key = key, .high = UINT32_MAX}, value,
                  error);
}

int add_meaning(struct filter *filter, const struct key *key,
                const struct meaning *meaning, struct error *error) {
  struct term term = {.key = key, .low = meaning->low, .high = meaning->high};
  return add_term(filter, term, meaning->name, error);
}

bool key_takes_names(const struct key *key) { return key->type->is_name; }

int filter_add(struct filter *filter, const struct key *key, const char *value,
               struct error *message) {
  struct error reason;

  if (add_as_written(filter, key, value, message))
    return -1;
  if (!key_takes_names(key))
    return 0;

  size_t end = filter_key_end(filter, key);
  int result = add_other_meanings(filter, key, value, &reason);
  filter->terms.items[end - 1].has_other_meanings =
      filter_key_end(filter, key) > end;
  if (result == FILTER_DOUBTFUL)
    error_set(message, "%s \"%.64s\" is unlikely to match: %s", key->name,
              value, reason.text);
  else if (result)
    *message = reason;
  return result;
}

bool filter_has(const struct filter *filter, const struct key *key) {
  size_t end = filter_key_end(filter, key);
  return end > 0 && filter->terms.items[end - 1].key == key;
}

bool filter_allows(const struct filter *filter, const struct key *key,
                   struct fact fact) {
  FOR_EACH (term, &filter->terms)
    if (term->key == key && term_matches(term, fact))
      return true;
  return !filter_has(filter, key);
}

bool filter_key_matches(const struct filter *filter, const struct key *key,
                        const struct candidate *candidate) {
  return filter_allows(filter, key, key->fact_of(candidate));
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
