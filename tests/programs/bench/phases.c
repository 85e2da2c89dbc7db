/* A long phase and, entered ten times, a short one that is as long as the argument says. */

#include <stdlib.h>
#include <tally/region.h>

#define SPIN(turns) __asm__ volatile("mov %0, %%rcx; 1: dec %%rcx; jnz 1b" : : "g"(turns) : "rcx")

int main(int argc, char** argv) {
  const long turns = argc > 1 ? atol(argv[1]) : 1000;
  tally_region_begin("load");
  SPIN(10000000L);
  for (int step = 0; step < 10; ++step) {
    tally_region_begin("step");
    SPIN(turns);
    tally_region_end("step");
  }
  tally_region_end("load");
}
