#include "notices.h"

enum { BURST = 20 };
#define TIME_TO_EARN_ONE (60 * SECOND)

static bool can_spend(const struct allowance *allowance, nanoseconds now) {
  return allowance->whole_at <= now + (BURST - 1) * TIME_TO_EARN_ONE;
}

static void spend(struct allowance *allowance, nanoseconds now) {
  if (allowance->whole_at < now)
    allowance->whole_at = now;
  allowance->whole_at += TIME_TO_EARN_ONE;
}

static bool tell(struct entry *entry, struct health_report *report) {
  struct notice *notice = array_append(&report->notices);
  if (!notice)
    return false;
  *notice = (struct notice){entry->problem, entry->has_closed};
  if (entry->has_closed)
    set_field(notice->problem.message, entry->ending);
  entry->is_told = !entry->has_closed;
  return true;
}

struct excess {
  size_t count;
  enum severity severity;
};

/* One notice stands for all that is held back. It ends only when the allowance
 * is whole again, or it would flap with them. */
static void tell_of_excess(struct allowance *allowance, enum problem_kind kind,
                           struct excess excess, nanoseconds now,
                           struct health_report *report) {
  bool opens = excess.count && !allowance->told_of_excess;
  bool closes =
      !excess.count && allowance->told_of_excess && allowance->whole_at <= now;
  struct notice *notice =
      opens || closes ? array_append(&report->notices) : NULL;
  if (!notice)
    return;

  allowance->told_of_excess = opens;
  if (opens)
    allowance->severity_of_excess = excess.severity;
  notice->has_closed = closes;
  notice->problem.kind = kind;
  notice->problem.severity = allowance->severity_of_excess;
  if (opens)
    say_more(
        notice->problem.message,
        "%zu more %s problem%s: too many to tell at once; rdma-cmstat --health "
        "lists them",
        excess.count, problem_kind_names[kind], plural(excess.count));
  else
    say_more(notice->problem.message, "no %s problem is held back any more",
             problem_kind_names[kind]);
}

void notices_write(struct allowance allowances[PROBLEM_KIND_COUNT],
                   const struct ledger *ledger, nanoseconds now,
                   struct health_report *report) {
  struct excess excess[PROBLEM_KIND_COUNT] = {0};

  report->notices.count = 0;
  FOR_EACH_VALUE (struct entry, entry, &ledger->entries) {
    const struct problem *problem = &entry->problem;
    struct allowance *allowance = &allowances[problem->kind];

    if (entry->has_closed && entry->is_told)
      entry->has_closed = tell(entry, report);
    if (!problem->is_open || entry->is_told)
      continue;
    if (!can_spend(allowance, now)) {
      excess[problem->kind].count++;
      if (problem->severity == SEVERITY_FAILURE)
        excess[problem->kind].severity = SEVERITY_FAILURE;
    } else if (tell(entry, report)) {
      spend(allowance, now);
    }
  }
  for (enum problem_kind kind = 0; kind < PROBLEM_KIND_COUNT; kind++)
    tell_of_excess(&allowances[kind], kind, excess[kind], now, report);
}
