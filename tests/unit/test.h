/* What every test program needs. */
#ifndef TESTS_TEST_H
#define TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocator.h"
#include "model/kernel.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_contains(text, part)                                            \
  do {                                                                         \
    if (!strstr((text), (part)))                                               \
      fail_msg("\"%s\" is not in \"%s\"", (part), (text));                     \
  } while (0)

/* How many seeds or reads a test takes, unless the environment says. */
static inline unsigned long extent(const char *variable, unsigned long usual) {
  const char *text = getenv(variable);
  return text ? strtoul(text, NULL, 10) : usual;
}

#endif
