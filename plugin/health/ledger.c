#include "ledger.h"

#include <stdio.h>

enum { SPELLS_OF_A_FLAP = 3 };

struct key {
  char kind;
  char text[SENTENCE_SIZE];
};

static size_t make_key(struct key *key, enum problem_kind kind,
                       const char *text) {
  key->kind = (char)kind;
  set_field(key->text, text);
  return offsetof(struct key, text) + strlen(key->text);
}

struct entry *ledger_find(const struct ledger *ledger, enum problem_kind kind,
                          const char *text) {
  struct key key;
  return map_count(&ledger->entries)
             ? map_find(&ledger->entries, &key, make_key(&key, kind, text))
             : NULL;
}

struct entry *ledger_report(struct ledger *ledger, enum problem_kind kind,
                            const char *text, enum severity severity) {
  struct key key;
  struct entry *entry = map_get(&ledger->entries, &key,
                                make_key(&key, kind, text), sizeof *entry);
  if (!entry)
    return NULL;

  entry->finding = FOUND_WRONG;
  entry->problem.kind = kind;
  entry->problem.severity = severity;
  set_field(entry->problem.key, text);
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
    entry->is_held = false;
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

  bool has_lasted = entry->has_lasted || now - entry->changed_at >= after;
  bool flaps = entry->may_flap && entry->spells >= SPELLS_OF_A_FLAP &&
               now - entry->first_wrong >= after;
  if (is_wrong) {
    problem->is_open |= has_lasted || flaps;
  } else if (has_lasted && !entry->is_held) {
    problem->is_open = false;
    entry->has_closed = true;
  }
}

void ledger_end_read(struct ledger *ledger, nanoseconds now,
                     nanoseconds after) {
  FOR_EACH_VALUE (struct entry, entry, &ledger->entries)
    if (entry->finding != IN_DOUBT)
      settle(entry, now, after);
}
