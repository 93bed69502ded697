/* Counts the product's allocations, and makes one fail. The linker's --wrap
 * routes them here; those inside libc and libyaml are not seen. */
#ifndef TESTS_ALLOCATOR_H
#define TESTS_ALLOCATOR_H

#include <stddef.h>

extern struct allocator {
  size_t calls;
  size_t failing_call; /* counted from 1; 0 for none */
} allocator;

#endif
