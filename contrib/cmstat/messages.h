/* One line on stderr, safe for a terminal. */
#ifndef RDMA_CMSTAT_MESSAGES_H
#define RDMA_CMSTAT_MESSAGES_H

#include <stdlib.h>

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define die(status, ...) (say(__VA_ARGS__), exit(status))

/* Exits if `pointer` is NULL. */
void *allocated(void *pointer);

#endif
