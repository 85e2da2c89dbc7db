// build: gcc -O2 -g -rdynamic -no-pie
// What a program can see of itself: backtraces, the heap, the auxiliary vector, descriptors, GS and
// a limit on its memory. It also runs a child of vfork in its own memory.
// calls: in_child 1
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static volatile int shared;

KEPT void on_signal(int number) {
  void* frames[16];
  char** names = backtrace_symbols(frames, number = backtrace(frames, 16));
  for (int i = 0; i < number; i++) printf("%.*s\n", (int)strcspn(names[i], "["), names[i]);
}

KEPT void in_child(void) { shared = 1; }

int main(int argc, char** argv) {
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  char* heap = sbrk(1 << 20);
  CHECK(heap > (char*)&shared && sbrk(0) == heap + (1 << 20));
  heap[(1 << 20) - 1] = (char)argc;
  CHECK(strcmp((char*)getauxval(AT_EXECFN), argv[0]) == 0 && open("/dev/null", O_RDONLY) == 3);

  long words[2] = {0, 42}, base = 0, value = 1;
  CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, words) == 0);
  __asm__ volatile("add %%gs:(, %0, 8), %0; mov %0, %%gs:0" : "+r"(value) : : "memory", "cc");
  CHECK(syscall(SYS_arch_prctl, ARCH_GET_GS, &base) == 0 && base == (long)words && words[0] == 43);

  if (vfork() == 0) in_child(), _exit(0);
  CHECK(wait(NULL) > 0 && shared == 1);

  struct rlimit limit = {200 << 20, 200 << 20};
  CHECK(setrlimit(RLIMIT_AS, &limit) == 0 && getrlimit(RLIMIT_AS, &limit) == 0);
  void* volatile fits = malloc(100 << 20);
  void* volatile exceeds = malloc(150 << 20);
  CHECK(limit.rlim_cur == 200 << 20 && fits != NULL && exceeds == NULL);
  fflush(stdout);
  return system("ulimit -v");
}
