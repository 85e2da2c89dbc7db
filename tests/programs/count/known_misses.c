// Walks whose misses in the default caches are known by construction.
#define _GNU_SOURCE
#include <sys/mman.h>

enum { kLine = 64, kWay = 4096, kSide = 1024, kStretch = 128 << 20 };

_Alignas(kWay) static volatile char bytes[3][1 << 20];
_Alignas(kWay) static volatile int matrix[2][kSide][kSide];

// 1 MiB, twice: it fits LL but not D1.
__attribute__((noipa)) void strided(void) {
  for (int pass = 0; pass < 2; pass++) {
    for (int i = 0; i < 1 << 20; i += kLine) (void)bytes[0][i];
  }
}

// Lines of one set, 1,000 times round.
static inline void conflict(volatile char* start, int lines) {
  for (int pass = 0; pass < 1000; pass++) {
    for (int i = 0; i < lines; i++) (void)start[i * kWay];
  }
}
__attribute__((noipa)) void eight_ways(void) { conflict(bytes[1], 8); }
__attribute__((noipa)) void nine_ways(void) { conflict(bytes[2], 9); }

__attribute__((noipa)) void by_rows(void) {
  for (int i = 0; i < kSide * kSide; i++) matrix[0][i / kSide][i % kSide] = i;
}

__attribute__((noipa)) void by_columns(void) {
  for (int i = 0; i < kSide * kSide; i++) matrix[1][i % kSide][i / kSide] = i;
}

__attribute__((noipa)) void walk(volatile char* start) {
  for (int i = 0; i < 1 << 20; i += kLine) (void)start[i];
}

// 1 MiB, before and after it has moved.
static void moved(void) {
  char* area = mmap(0, 3 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  walk(area);
  walk(mremap(area, 1 << 20, 1 << 20, MREMAP_MAYMOVE | MREMAP_FIXED, area + (1 << 20) + kWay));
}

// A line in each of some stretches of 128 MiB, twice: they fit LL but not their set of D1. The
// engine's LL has short names for 255 stretches, and must keep its lines when those run out.
__attribute__((noipa)) void scattered(volatile char* start, long lines) {
  for (int pass = 0; pass < 2; pass++) {
    for (long i = 0; i < lines; i++) (void)start[i * (kStretch + kWay)];
  }
}

static void scatter(long lines) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  scattered(mmap(0, lines * kStretch, PROT_READ, flags, -1, 0), lines);
}

int main(void) {
  strided(), eight_ways(), nine_ways(), by_rows(), by_columns(), moved();
  scatter(200), scatter(300), moved();
  return 0;
}
