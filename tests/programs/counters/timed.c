// Prints "NAME CALLS NANOSECONDS" for each function, by its own clock.
#include <stdio.h>
#include <time.h>

#include "touch.h"

#define PROBED __attribute__((noipa))

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000L + time.tv_nsec;
}

PROBED void work_busy(long microseconds) {
  for (long end = now() + 1000 * microseconds; now() < end;) continue;
}

// With optimization this is a single jump.
PROBED void work_asleep(long microseconds) { usleep(microseconds); }

PROBED long work_recursive(long depth) {
  volatile long kept = depth;
  if (depth > 0) work_recursive(depth - 1);
  if (depth == 0) usleep(2000);
  return kept;
}

PROBED void work_faulting(long pages) { touch_pages(pages); }

static void measure(const char* name, void (*function)(long), long argument, int calls) {
  long total = 0;
  for (int call = 0; call < calls; ++call) {
    const long start = now();
    function(argument);
    total += now() - start;
  }
  printf("%s %d %ld\n", name, calls, total);
}

PROBED void work_uneven(long unused) {
  static int call = 0;
  usleep(++call == 7 ? 60000 : call % 40 == 0 ? 20000 : 100);
}

int main(void) {
  measure("work_busy", work_busy, 20000, 10);
  measure("work_asleep", work_asleep, 20000, 10);
  measure("work_uneven", work_uneven, 0, 200);
  work_faulting(3000);
  const long start = now();
  for (int call = 0; call < 50; ++call) work_recursive(9);
  printf("work_recursive 500 %ld\n", now() - start);
  return 0;
}
