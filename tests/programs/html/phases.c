// Two phases in two threads, with counts known by construction. Tests find lines by their marks.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef ROUNDS
#define ROUNDS 40
#endif

static volatile unsigned long sink;
char buffer[1 << 18];
static long steps = 1000;

__attribute__((noinline)) static void spin(void) {
  for (long step = 0; step < steps; ++step) {
    sink = sink * 3 + step;  // HOT
  }
}

__attribute__((noinline)) static void first_phase(void) {
  for (int round = 0; round < ROUNDS; ++round) {
    spin();
    if (round % 4 == 0) {  // QUARTER
      sink += 1;
    }
  }
}

__attribute__((noinline)) static void search(void) {
  for (long step = 0; step < steps; step += 2000) {
    sink = memchr(buffer, 1 + (sink & 1), sizeof buffer) != NULL;  // LIBRARY
  }
}

static void* second_phase(void* unused) {
  for (int round = 0; round < 10; ++round) spin();
  search();
  return unused;
}

int main(int argc, char** argv) {
  if (argc > 1) steps = atol(argv[1]);
  if (steps < 0) {
    puts("too few steps");  // NEVER
  }
  first_phase();
  pthread_t thread;
  pthread_create(&thread, NULL, second_phase, NULL);
  pthread_join(thread, NULL);
  return 0;
}
