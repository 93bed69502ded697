/* Waiting for a time, and telling it. */
#ifndef RDMA_CMSTAT_TIMES_H
#define RDMA_CMSTAT_TIMES_H

#include "rdma_cm/clock.h"

enum { TIME_TEXT_SIZE = 64 };

void sleep_until(nanoseconds time);

/* A time of clock_now(), as nanoseconds since 1970. */
nanoseconds wall_time(nanoseconds time);

/* In RFC 3339's form, in the local zone. Gives `out`. */
const char *time_text(nanoseconds time, char out[TIME_TEXT_SIZE]);

#endif
