/* Reading by dumps. Each page is a whole view of the numbers that it spans.
 * The gaps between pages are probed if they are narrow, and otherwise covered
 * by another dump, whose gaps lie elsewhere. */
#include "survey.h"

#include "rdma_cm/nldev.h"

enum {
  MAX_DUMPS = 16,
  /* Ends a dump that chases a growing table. */
  SPARE_ROWS = 65536,
};

struct dump {
  struct survey *survey;
  uint64_t rows;
  bool is_repeat;
  bool unnumbered;
};

static bool has_run_long(const struct dump *dump) {
  return dump->rows > 2 * dump->survey->table_size + SPARE_ROWS;
}

/* Records that `rows` were all the IDs in `span`. */
static int record_view(struct survey *survey, struct range span,
                       const struct cm_id *rows, size_t count) {
  struct roster *roster = survey->roster;
  size_t next = roster_lower_bound(roster, span.first);

  for (size_t i = 0; i < count; i++) {
    size_t index = NOT_LISTED;
    for (; next < roster->sorted; next++) {
      struct entry *entry = &roster->entries.items[next];
      if (entry->id.number > rows[i].number)
        break;
      if (entry->id.number == rows[i].number)
        index = next;
      else
        entry->gone = true;
    }
    if (roster_record(roster, index, &rows[i]))
      return -ENOMEM;
  }
  for (; next < roster->sorted &&
         roster->entries.items[next].id.number <= span.last;
       next++)
    roster->entries.items[next].gone = true;
  return ranges_remove(&survey->unviewed, span);
}

static int take_page(const struct page *page, void *context) {
  struct dump *dump = context;

  if (dump->rows == 0 && !page->rows[0].has_number) {
    dump->unnumbered = true;
    return PAGE_STOP;
  }
  for (size_t i = 0; i < page->count; i++)
    if (!page->rows[i].has_number ||
        (i > 0 && page->rows[i].number <= page->rows[i - 1].number))
      return -EBADMSG;

  struct range span = {dump->rows == 0 ? 0 : page->rows[0].number,
                       page->ends_table ? UINT32_MAX
                                        : page->rows[page->count - 1].number};
  dump->rows += page->count;
  int status = record_view(dump->survey, span, page->rows, page->count);
  if (status)
    return status;

  bool is_done = dump->is_repeat && dump->survey->unviewed.count == 0;
  return page->ends_table || is_done || has_run_long(dump) ? PAGE_STOP : 0;
}

static int dump_table(struct survey *survey, unsigned stagger) {
  struct dump dump = {.survey = survey, .is_repeat = stagger > 0};

  int status =
      nldev_dump_ids(survey->nldev, survey->device, stagger, take_page, &dump);
  if (status == 0 && dump.unnumbered)
    status = UNNUMBERED;
  else if (status == 0 && dump.rows == 0)
    status = record_view(survey, (struct range){0, UINT32_MAX}, NULL, 0);
  roster_settle(survey->roster);
  return status;
}

/* If probing cannot close every gap, another dump is needed anyway. */
static int probe_gaps(struct survey *survey) {
  if (ranges_size(&survey->unviewed) >
      dump_cost(survey->table_size) + NLDEV_BATCH)
    return 0;

  range_set gaps = survey->unviewed;
  int status = 0;
  survey->unviewed = (range_set){0};
  for (size_t i = 0; i < gaps.count; i++)
    for (uint64_t number = gaps.items[i].first;
         number <= gaps.items[i].last && status == 0; number++) {
      size_t index = roster_find(survey->roster, (uint32_t)number);
      status = index == NOT_LISTED ? survey_probe(survey, (uint32_t)number)
                                   : survey_confirm(survey, index);
    }
  free(gaps.items);
  return status ? status : survey_flush(survey);
}

static int confirm_unseen(struct survey *survey) {
  const struct roster *roster = survey->roster;
  int status = 0;

  for (size_t i = 0; i < roster->sorted && status == 0; i++)
    if (roster->entries.items[i].last_seen == EARLIER_READ &&
        !roster->entries.items[i].gone)
      status = survey_confirm(survey, i);
  return status ? status : survey_flush(survey);
}

static void keep_only_this_pass(struct roster *roster) {
  for (size_t i = 0; i < roster->entries.count; i++)
    roster->entries.items[i].gone |=
        roster->entries.items[i].last_seen != roster->pass;
}

/* The distance from the frontier to the nearest number not yet viewed. */
static uint32_t viewed_reach(const struct survey *survey) {
  uint32_t reach = UINT32_MAX;
  for (size_t i = 0; i < survey->unviewed.count; i++) {
    uint32_t distance = survey->unviewed.items[i].first - survey->frontier;
    reach = distance < reach ? distance : reach;
  }
  return reach;
}

/* The proof of by_number.c, which spares a second dump when the last page does
 * not show that it is the last. */
static bool has_seen_as_many_as_counted(const struct survey *survey) {
  const struct roster *roster = survey->roster;
  uint32_t reach = viewed_reach(survey);
  size_t seen = roster_survivors(roster);

  for (size_t i = 0; i < roster->entries.count; i++) {
    const struct entry *entry = &roster->entries.items[i];
    if (entry->last_seen == EARLIER_READ)
      return false;
    seen += entry->is_new && entry->first_seen == roster->pass &&
            entry->id.number - survey->frontier < reach;
  }
  return seen >= survey->table_size;
}

static int dump_and_mend(struct survey *survey, unsigned stagger) {
  struct roster *roster = survey->roster;

  int status = survey_count(survey);
  if (status == 0)
    status = dump_table(survey, stagger);
  if (status)
    return status;

  if (roster_survivors(roster) == survey->table_size) {
    keep_only_this_pass(roster);
    survey->unviewed.count = 0;
  } else if (nldev_can_get(survey->device)) {
    status = probe_gaps(survey);
    if (status == 0)
      status = confirm_unseen(survey);
  }
  roster_settle(roster);
  if (status || survey->unviewed.count == 0)
    return status;
  return survey->anchored && has_seen_as_many_as_counted(survey) ? PROVEN
                                                                 : UNPROVEN;
}

static int mark_where_new_ids_may_be(struct survey *survey) {
  range_set *unviewed = &survey->unviewed;
  uint32_t first = survey->frontier + 1;
  uint32_t last = survey->frontier + HALF_LAP;

  if (!survey->anchored)
    return ranges_add(unviewed, (struct range){0, UINT32_MAX});
  if (first < last)
    return ranges_add(unviewed, (struct range){first, last});
  int status = ranges_add(unviewed, (struct range){0, last});
  return status ? status
                : ranges_add(unviewed, (struct range){first, UINT32_MAX});
}

int read_by_dump(struct survey *survey) {
  int status = mark_where_new_ids_may_be(survey);
  if (status)
    return status;
  for (unsigned stagger = 0; stagger < MAX_DUMPS; stagger++) {
    status = dump_and_mend(survey, stagger);
    if (status != UNPROVEN)
      return status;
  }
  return NLDEV_UNSETTLED;
}

static int append_page(const struct page *page, void *context) {
  struct dump *dump = context;

  dump->rows += page->count;
  for (size_t i = 0; i < page->count; i++) {
    if (page->rows[i].has_number)
      return -EBADMSG;
    if (roster_record(dump->survey->roster, NOT_LISTED, &page->rows[i]))
      return -ENOMEM;
  }
  return has_run_long(dump) ? NLDEV_UNSETTLED : 0;
}

int read_unnumbered(struct survey *survey) {
  struct dump dump = {.survey = survey};
  return nldev_dump_ids(survey->nldev, survey->device, 0, append_page, &dump);
}
