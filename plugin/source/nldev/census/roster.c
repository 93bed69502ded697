#include "roster.h"

#include <errno.h>

void roster_begin_read(struct roster *roster) {
  roster->pass = BEFORE_FIRST_COUNT;
  for (size_t i = 0; i < roster->entries.count; i++) {
    struct entry *entry = &roster->entries.items[i];
    entry->first_seen = entry->last_seen = EARLIER_READ;
    entry->is_new = false;
  }
}

void roster_abandon_read(struct roster *roster) {
  for (size_t i = 0; i < roster->entries.count; i++)
    roster->entries.items[i].gone |= roster->entries.items[i].is_new;
  roster_settle(roster);
}

static int compare_number(const void *number, const void *entry) {
  return COMPARE(*(const uint32_t *)number,
                 ((const struct entry *)entry)->id.number);
}

size_t roster_lower_bound(const struct roster *roster, uint32_t number) {
  return array_search(&number, roster->entries.items, roster->sorted,
                      sizeof(struct entry), compare_number);
}

size_t roster_find(const struct roster *roster, uint32_t number) {
  size_t index = roster_lower_bound(roster, number);
  return index < roster->sorted &&
                 roster->entries.items[index].id.number == number
             ? index
             : NOT_LISTED;
}

int roster_record(struct roster *roster, size_t index, const struct cm_id *id) {
  struct entry *entry;

  if (index == NOT_LISTED) {
    entry = array_append(&roster->entries);
    if (!entry)
      return -ENOMEM;
    entry->is_new = true;
    entry->first_seen = roster->pass;
  } else {
    entry = &roster->entries.items[index];
    if (entry->gone || !cm_id_continues(&entry->id, id))
      entry->first_seen = roster->pass;
  }
  entry->id = *id;
  entry->last_seen = roster->pass;
  entry->gone = false;
  return 0;
}

static int compare_entries(const void *a, const void *b) {
  return compare_number(&((const struct entry *)a)->id.number, b);
}

/* Drops entries that are gone or repeat the one before. Gives whether the rest
 * are in order. */
static bool compact(struct roster *roster) {
  struct entry *entries = roster->entries.items;
  bool in_order = true;
  size_t kept = 0;

  for (size_t i = 0; i < roster->entries.count; i++) {
    uint32_t number = entries[i].id.number;
    if (entries[i].gone || (kept && entries[kept - 1].id.number == number))
      continue;
    if (kept && entries[kept - 1].id.number > number)
      in_order = false;
    if (kept != i)
      entries[kept] = entries[i];
    kept++;
  }
  roster->entries.count = roster->sorted = kept;
  return in_order;
}

void roster_settle(struct roster *roster) {
  if (compact(roster))
    return;
  array_sort(&roster->entries, compare_entries);
  compact(roster);
}

size_t roster_survivors(const struct roster *roster) {
  size_t survivors = 0;
  for (size_t i = 0; i < roster->entries.count; i++) {
    const struct entry *entry = &roster->entries.items[i];
    survivors += !entry->gone && entry->first_seen < roster->pass &&
                 entry->last_seen == roster->pass;
  }
  return survivors;
}
