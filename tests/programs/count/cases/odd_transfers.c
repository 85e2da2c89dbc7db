// build: gcc -O2 -g -mindirect-branch=thunk -mfunction-return=thunk -fcf-protection=none -z lazy
// Retpolines, lazy binding, a return that is a jump, a return that pops arguments, calls that never
// return, and code far from the rest that uses rip-relative operands.
// calls: target 1000
// calls: getppid 3
#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

KEPT long target(long value) { return value + 1; }
KEPT int by_tail_call(void) { return getppid(); }

long odd(void);
extern const char far_start[], far_end[];
__asm__(
    ".pushsection .text\n"
    "odd: lea 1f(%rip), %rax\n push %rax\n stc\n ret\n"
    "1: setc %al\n movzbl %al, %eax\n push $20\n call 2f\n"
    "   call 3f\n 3: pop %rcx\n mov $5000000, %ecx\n"
    "4: call 5f\n nop\n 5: pop %rdx\n dec %ecx\n jnz 4b\n ret\n"
    "2: add 8(%rsp), %rax\n ret $8\n"
    "far_start: mov 6f(%rip), %eax\n addl $2, 6f(%rip)\n lea 6f(%rip), %r11\n add (%r11), %eax\n"
    "   movd 6f(%rip), %xmm0\n movd %xmm0, %r10d\n add %r10d, %eax\n cmp 6f(%rip), %r10d\n"
    "   sete %cl\n add %cl, %al\n ret\n"
    "6: .long 10\n far_end:\n"
    ".popsection");

int main(void) {
  long (*volatile function)(long) = target;
  long total = 0;
  for (int i = 0; i < 1000; i++) total = function(total);
  CHECK(total == 1000 && by_tail_call() == getppid() && by_tail_call() > 0);
  CHECK(odd() == 21);

  void* far = mmap((void*)0x123400000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(far, far_start, far_end - far_start);
  CHECK(((int (*)(void))far)() == 35);
  return 0;
}
