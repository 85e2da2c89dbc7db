// clang-format off
// The tests know the line numbers and the counts.
#include <stdlib.h>
#include <string.h>

static inline __attribute__((always_inline)) long square(long x) {
  return x * x;
}

__attribute__((noinline)) int fib(int n) {
  return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

__attribute__((noinline)) long work(int rounds) {
  long sum = 0;
  for (int i = 0; i < rounds; i++) {
    if (i % 50000 == 0)
      sum += fib(5);
    sum += square(i);
  }
  return sum;
}

__attribute__((noinline)) size_t measure(const char* text) {
  return strlen(text);
}

static char text[100000];

int main(int argc, char** argv) {
  if (argc > 5)
    abort();
  memset(text, argv[0][0], sizeof text - 1);
  return (work(200000) + fib(15) + measure(text)) == 0;
}
