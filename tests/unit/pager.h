/* What an operator would be told, read after read. */
#ifndef TESTS_PAGER_H
#define TESTS_PAGER_H

#include "rig.h"

extern struct pager {
  size_t pages;
  size_t okays;
  struct problem last; /* as it was last told */
} pager;

/* Fails if a problem is told twice, or closed without having been told. */
void pager_take(const struct health_report *health);
void pager_reset(void);

#define assert_told(page_count, okay_count)                                    \
  do {                                                                         \
    if (pager.pages != (page_count) || pager.okays != (okay_count))            \
      fail_msg("%zu pages and %zu OKAYs; the last: %s", pager.pages,           \
               pager.okays, pager.last.message);                               \
  } while (0)

#define assert_last_said(words) assert_string_equal(pager.last.message, (words))

#endif
