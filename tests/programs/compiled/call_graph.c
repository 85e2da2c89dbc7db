// A call graph with a shared callee, recursion and a cycle. The argument is the work per call.

#include <stdlib.h>

#define KEPT __attribute__((noinline))

static long work;
volatile long sink;

KEPT void leaf(void) {
  for (long i = 0; i < work; i++) sink++;
}

KEPT void recurse(int depth) {
  if (depth > 0) recurse(depth - 1);
  leaf();
  sink++;
}

void pong(int rounds);

KEPT void ping(int rounds) {
  for (long i = 0; i < work; i++) sink++;
  if (rounds > 0) pong(rounds);
  sink++;
}

KEPT void pong(int rounds) {
  ping(rounds - 1);
  leaf();
  sink++;
}

KEPT void unused(void) { sink--; }

int main(int argc, char** argv) {
  work = argc > 1 ? atol(argv[1]) : 0;
  for (int i = 0; i < 3; i++) leaf();
  recurse(4);
  ping(6);
  pong(1);
  return 0;
}
