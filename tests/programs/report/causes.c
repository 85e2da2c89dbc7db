// Three functions that are slow for three different reasons. An argument makes it run longer.
#include <stdlib.h>

enum { cells = 1 << 15 };
static volatile int table[cells];
static void* volatile sink;
static volatile int hits;

__attribute__((noipa)) static void allocate(int times) {
  for (int i = 0; i < times; i++) {
    free(sink = malloc(24));  // library
  }
}

__attribute__((noipa)) static void few(int times) {
  for (int i = 0; i < times; i++) free(sink = malloc(24));
}

__attribute__((noipa)) static void stride(unsigned times) {
  int sum = 0;
  for (unsigned i = 0; i < times; i++) {
    sum += table[i * 16 % cells];  // cache
  }
  hits = sum;
}

__attribute__((noipa)) static void guess(int times) {
  unsigned long state = 1;
  for (int i = 0; i < times; i++) {
    if ((state = state * 6364136223846793005 + 1) >> 40 & 1) hits++;  // branches
  }
}

int main(int argc, char** argv) {
  (void)argv;
  for (int round = 0; round < (argc > 1 ? 20 : 1); round++) {
    allocate(100000);
    few(10000);
    stride(600000);
    guess(400000);
  }
}
