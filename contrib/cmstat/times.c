/* Waiting for a time, and telling it. */
#include "command.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

void sleep_until(nanoseconds time) {
  struct timespec until = {(time_t)(time / SECOND), (long)(time % SECOND)};
  while (clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &until, NULL) == EINTR)
    continue;
}

nanoseconds wall_time(nanoseconds time) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return (nanoseconds)now.tv_sec * SECOND + (nanoseconds)now.tv_nsec -
         (clock_now() - time);
}

static const char *format_time(time_t seconds, const char *fraction,
                               char out[TIME_TEXT_SIZE]) {
  struct tm local = {0};
  char date[32];
  char zone[8];

  localtime_r(&seconds, &local);
  strftime(date, sizeof date, "%FT%T", &local);
  strftime(zone, sizeof zone, "%z", &local);
  snprintf(out, TIME_TEXT_SIZE, "%s%s%.3s:%.2s", date, fraction, zone,
           zone + 3);
  return out;
}

const char *time_text(nanoseconds time, char out[TIME_TEXT_SIZE]) {
  nanoseconds wall = wall_time(time);
  char fraction[8];

  snprintf(fraction, sizeof fraction, ".%03u",
           (unsigned)(wall % SECOND / (SECOND / 1000)));
  return format_time((time_t)(wall / SECOND), fraction, out);
}

const char *local_time_text(int64_t time, char out[TIME_TEXT_SIZE]) {
  return format_time((time_t)time, "", out);
}

int64_t parse_time(const char *text) {
  struct tm parts = {0};

  const char *rest = text ? strptime(text, "%FT%T", &parts) : NULL;
  if (!rest || !strptime(rest + strspn(rest, ".0123456789"), "%z", &parts))
    return 0;
  long offset = parts.tm_gmtoff; /* which timegm clears */
  return timegm(&parts) - offset;
}
