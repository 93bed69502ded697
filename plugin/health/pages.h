/* From findings to what an operator is told. */
#ifndef RDMA_CM_HEALTH_PAGES_H
#define RDMA_CM_HEALTH_PAGES_H

#include "kinds.h"
#include "wait.h"

/* A problem, with the findings that it tells of. It exists as soon as one of
 * them does, and opens when one of its own has lasted. */
struct page {
  uint64_t key;
  struct problem problem;
  struct episode stop; /* of I/O, so that its impact is as steady as it is */
  nanoseconds holds_until; /* it keeps the sessions that it has taken in */
  bool is_from_before_reboot;

  enum severity told_severity; /* muted, if it has not been told */
  enum impact told_impact;
  bool is_spoken_for; /* another page has told of its last change */
  bool is_owed_an_okay;

  /* For this read. */
  ARRAY(struct entry *) entries;
  const struct tracked_volume *worst_volume;
  enum impact present_impact;
  size_t handed_over; /* sessions that have just got a page of their own */
  bool was_open;
  bool has_words;
  bool has_closed;
  bool is_just_told;
};

extern const struct schema page_schema, allowance_schema;

struct health {
  const struct settings *settings;
  struct findings findings;
  struct table pages;
  struct table allowances;
  struct restoration restoration;
  nanoseconds first_read;
  struct facts facts; /* of this read */
  ARRAY(struct page *) sorted;
  struct health_report report;
};

/* group.c: drops what the last read closed. */
void pages_begin_read(struct health *health);

/* Puts each finding on a page, and opens and closes those. If memory runs out,
 * it closes none. */
void pages_group(struct health *health);

/* Sets the clocks of one that has been restored. */
void page_resume(struct page *page, nanoseconds now);

/* words.c: makes its problem from this read's findings, if it has any. */
void page_describe(struct health *health, struct page *page);
void page_say_ending(const struct page *page, char sentence[SENTENCE_SIZE]);

/* notices.c */
bool page_has_spread(const struct health *health, const struct page *page);

/* Of the sorted pages. The report has room for a notice from each, and from
 * each allowance. */
void pages_tell(struct health *health);

#endif
