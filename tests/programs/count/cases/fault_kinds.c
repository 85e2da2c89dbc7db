// build: gcc -O2 -g
// Each kind of fault shows the program's own address, registers and flags, and the handler's
// changes to them take effect.
// calls: on_fault 9
#define _GNU_SOURCE
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"

static sigjmp_buf recovery;
static siginfo_t seen;
static greg_t registers[NGREG];
static char alternate[1 << 16];
extern const char divide[], undefined[], after_breakpoint[], load[], bad_call[], bad_target[];

KEPT void on_fault(int number, siginfo_t* info, void* context) {
  seen = *info;
  memcpy(registers, ((ucontext_t*)context)->uc_mcontext.gregs, sizeof registers);
  siglongjmp(recovery, number);
}

#define SET_REGISTERS \
  "mov $5, %%eax; mov $6, %%ecx; mov $9, %%r9d; mov $10, %%r10d; mov $11, %%r11d;"
#define FAULT(code, ...)           \
  if (sigsetjmp(recovery, 1) == 0) \
  __asm__ volatile(SET_REGISTERS code : : __VA_ARGS__ : "rax", "rcx", "rdx", "r9", "r10", "r11")

static int is_exact(int number, const void* pc) {
  return seen.si_signo == number && registers[REG_RIP] == (greg_t)pc && registers[REG_RAX] == 5 &&
         registers[REG_RCX] == 6 && registers[REG_R9] == 9 && registers[REG_R10] == 10 &&
         registers[REG_R11] == 11;
}

KEPT int overflow(int depth) {
  volatile int room[64] = {depth};
  return depth < 0 ? 0 : overflow(depth + 1) + room[0];
}

int main(void) {
  sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  for (int number = SIGILL; number <= SIGSEGV; number++) sigaction(number, &action, NULL);
  char* page = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  FAULT("divide: div %0", "S"(0L));
  CHECK(is_exact(SIGFPE, divide) && seen.si_addr == divide);
  FAULT("undefined: ud2", "S"(0));
  CHECK(is_exact(SIGILL, undefined) && seen.si_addr == undefined);
  FAULT("int3; after_breakpoint: nop", "S"(0));
  CHECK(is_exact(SIGTRAP, after_breakpoint));
  // The addition would overwrite the flags that the comparison set: carry, sign, adjust and parity.
  FAULT("cmp %%ecx, %%eax; jmp load; load: add %%r9, -11(%0, %%r11)", "S"(page));
  CHECK(is_exact(SIGSEGV, load) && seen.si_addr == page && (registers[REG_EFL] & 0x8d5) == 0x95);
  FAULT("mov %0, %%rsp; bad_call: call overflow", "S"(page + 4096));
  CHECK(is_exact(SIGSEGV, bad_call) && registers[REG_RSP] == (greg_t)page + 4096);
  FAULT("bad_target: call *-11(%0, %%r11)", "S"(page));
  CHECK(is_exact(SIGSEGV, bad_target));
  FAULT("call *%0", "S"(page));
  CHECK(is_exact(SIGSEGV, page) && seen.si_code == SEGV_ACCERR && seen.si_addr == page);
  FAULT("jmp *%0", "S"(0L));
  CHECK(is_exact(SIGSEGV, NULL) && seen.si_code == SEGV_MAPERR);
  if (sigsetjmp(recovery, 1) == 0) overflow(0);
  CHECK(seen.si_signo == SIGSEGV);
  return 0;
}
