// Fills the vector registers, runs code that the engine has yet to decode, and prints them.
// clang-format off
#include <stdio.h>

static unsigned before[32][16], after[32][16];

#define FOR_16 ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
#define FOR_32 ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15," \
               "16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
#define HOLD(each, move, name, rare)                                          \
  asm volatile(each move " 64*\\n(%0), %%" name "\\n\n.endr\n"                \
               "lea 1f(%%rip), %%rax; jmp *%%rax\n1:" rare "\n"               \
               each move " %%" name "\\n, 64*\\n(%1)\n.endr"                  \
               : : "r"(before), "r"(after) : "rax", "memory")

// Compiled without optimisation, it keeps nothing of its own in those registers.
int main(void) {
  for (int i = 0; i < 32 * 16; i++) before[i / 16][i % 16] = i + 1;
  if (__builtin_cpu_supports("avx512f")) {
    HOLD(FOR_32, "vmovups", "zmm", "vorps %%ymm1, %%ymm1, %%ymm0");
  } else if (__builtin_cpu_supports("avx")) {
    HOLD(FOR_16, "vmovups", "ymm", "vorps %%ymm1, %%ymm1, %%ymm0");
  } else {
    HOLD(FOR_16, "movups", "xmm", "orps %%xmm1, %%xmm0");
  }
  for (int i = 0; i < 32 * 16; i++) printf("%u%c", after[i / 16][i % 16], i % 16 < 15 ? ' ' : '\n');
}
