#include "ledger.h"

#include <stdio.h>

enum { SPELLS_OF_A_FLAP = 3 };

struct map_key {
  char kind;
  char text[SENTENCE_SIZE];
};

static size_t make_key(struct map_key *own, enum problem_kind kind,
                       const char *key) {
  own->kind = (char)kind;
  set_field(own->text, key);
  return offsetof(struct map_key, text) + strlen(own->text);
}

struct entry *ledger_find(const struct ledger *ledger, enum problem_kind kind,
                          const char *key) {
  struct map_key own;
  return map_count(&ledger->entries)
             ? map_find(&ledger->entries, &own, make_key(&own, kind, key))
             : NULL;
}

struct entry *ledger_report(struct ledger *ledger, enum problem_kind kind,
                            const char *key, enum severity severity) {
  struct map_key own;
  struct entry *entry =
      map_get(&ledger->entries, &own, make_key(&own, kind, key), sizeof *entry);
  if (!entry)
    return NULL;

  entry->finding = FOUND_WRONG;
  entry->problem.kind = kind;
  entry->problem.severity = severity;
  set_field(entry->problem.key, key);
  entry->problem.message[0] = '\0';
  return entry;
}

void ledger_doubt(struct entry *entry) {
  if (entry && entry->finding == FOUND_RIGHT)
    entry->finding = IN_DOUBT;
}

void ledger_doubt_kind(struct ledger *ledger, enum problem_kind kind) {
  FOR_EACH_VALUE (struct entry, entry, &ledger->entries)
    if (entry->problem.kind == kind)
      ledger_doubt(entry);
}

void ledger_begin_read(struct ledger *ledger) {
  FOR_EACH_VALUE (struct entry, entry, &ledger->entries) {
    entry->finding = FOUND_RIGHT;
    entry->is_held = entry->is_excused = false;
    if (entry->has_closed)
      map_remove(&ledger->entries, entry);
  }
}

static void settle(struct entry *entry, nanoseconds now, nanoseconds after) {
  struct problem *problem = &entry->problem;
  bool is_wrong = entry->finding == FOUND_WRONG;

  if (is_wrong != problem->is_wrong) {
    entry->changed_at = now;
    if (is_wrong && entry->spells++ == 0)
      entry->first_wrong = now;
  }
  problem->is_wrong = is_wrong;
  if (entry->is_excused) {
    entry->changed_at = now;
    return;
  }

  bool has_lasted =
      entry->has_lasted || is_as_long(now - entry->changed_at, after);
  bool flaps = entry->may_flap && entry->spells >= SPELLS_OF_A_FLAP &&
               is_as_long(now - entry->first_wrong, after);
  if (is_wrong) {
    problem->is_open |= has_lasted || flaps;
  } else if (has_lasted && !entry->is_held) {
    problem->is_open = false;
    entry->has_closed = true;
  }
}

void ledger_end_read(struct ledger *ledger, nanoseconds now,
                     nanoseconds after) {
  FOR_EACH_VALUE (struct entry, entry, &ledger->entries) {
    if (entry->finding == IN_DOUBT)
      entry->changed_at += now - ledger->last_read; /* its clock stands still */
    else
      settle(entry, now, after);
  }
  ledger->last_read = now;
}
