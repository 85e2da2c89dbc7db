// Generates a loop, lists it in a perf map under two names in turn, and lists another only at exit.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

// push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret
static const char loop[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";

#define RUNNER(name)                                                         \
  __attribute__((noinline)) void name(char* code) {                          \
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;) { \
      ((void (*)(long))code)(1000000);                                       \
    }                                                                        \
  }
RUNNER(run_first)
RUNNER(run_second)
RUNNER(run_unlisted)

int main(void) {
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  setvbuf(map, NULL, _IOLBF, 0);
  char* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, loop, sizeof loop);
  memcpy(code + 64, loop, sizeof loop);
  fprintf(map, "%p 10 first\n", code);
  run_first(code);
  fprintf(map, "%p 20 second\n", code);
  run_second(code);
  run_unlisted(code + 64);
  fprintf(map, "%p 10 listed at exit", code + 64);
  puts(path);
}
