// Work of a known length, for the programs that are sampled.
#pragma once

#include <time.h>

#define KEEP __attribute__((noipa))
// Keeps the call before it from becoming a jump.
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

static inline double seconds_of(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void count_down(long steps) {
#ifdef __aarch64__
  __asm__ volatile("1: sub %0, %0, 1; cbnz %0, 1b" : "+r"(steps));
#else
  __asm__ volatile(".p2align 4; 1: dec %0; jnz 1b" : "+r"(steps));
#endif
}

// Uses so much CPU time, nearly all of it in the calling function.
static inline __attribute__((always_inline)) void spin(double seconds) {
  const double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + seconds;
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end) count_down(1000000);
}
