// Calls through a generated stub that keeps no frame pointer, as CPython does with -X perf.
#include <string.h>
#include <sys/mman.h>

#include "spin.h"

static void (*stub)(int depth, void (*function)(int));

KEEP void evaluate(int depth) {
  if (depth == 0) spin(0.2);
  if (depth > 0) stub(depth - 1, evaluate);
  NO_TAIL_CALL;
}

// sub $8,%rsp; call *%rsi; add $8,%rsp; ret
int main(void) {
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
  stub = memcpy(page, "\x48\x83\xec\x08\xff\xd6\x48\x83\xc4\x08\xc3", 11);
  evaluate(5);
  return 0;
}
