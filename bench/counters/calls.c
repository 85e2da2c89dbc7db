// calls COUNT [regions]: prints the nanoseconds of one call or region, the best of 200 rounds.
#include <stdio.h>
#include <stdlib.h>
#include <tally/region.h>
#include <time.h>

__attribute__((noipa)) long tiny(long value) { return value * 12345 + 1; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(int argc, char** argv) {
  const long count = atol(argv[1]);
  double best = 1e99;
  for (int round = 0; round < 200; ++round) {
    const double start = now();
    if (argc > 2) {
      for (long index = 0; index < count; ++index) {
        tally_region_begin("region");
        tally_region_end("region");
      }
    } else {
      for (long index = 0; index < count; ++index) tiny(index);
    }
    const double each = (now() - start) / count;
    if (each < best) best = each;
  }
  printf("%.1f\n", best);
  return 0;
}
