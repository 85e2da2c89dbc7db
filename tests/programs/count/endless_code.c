// Generates and runs 12,000,000 blocks, which is more than a process has counters for.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { kRounds = 60, kBlocks = 200000, kSize = kBlocks * 4 + 3 };

int main(void) {
  long sum = 0;
  for (int round = 0; round < kRounds; round++) {
    char* code = mmap(0, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, "\x31\xc0", 2);  // xor eax, eax
    for (int i = 0; i < kBlocks; i++) memcpy(code + 2 + i * 4, "\xff\xc0\x74\x00", 4);  // inc; jz
    code[kSize - 1] = '\xc3';
    mprotect(code, kSize, PROT_READ | PROT_EXEC);
    sum += ((int (*)(void))code)();
    munmap(code, kSize);
  }
  printf("%ld\n", sum);
}
