// Functions whose instructions are known by construction, called in the ways that argv[1] names.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#define KEPT __attribute__((noipa))

// Runs 2 * rounds + 1 instructions.
void spin(long rounds);
__asm__(
    ".pushsection .text\n.globl spin\n.type spin, @function\n"
    "spin: dec %rdi\n jnz spin\n ret\n.size spin, . - spin\n"
    ".globl crash\n.type crash, @function\n"
    "crash: nop\n xor %eax, %eax\n mov (%rax), %eax\n nop\n ret\n.size crash, . - crash\n"
    ".popsection");
// Faults after two instructions.
void crash(void);

static volatile int sink;
static volatile int stage;
static jmp_buf top;
static ucontext_t scheduler, coroutine;

KEPT void small(void) { spin(1000), sink++; }
KEPT void large(void) { spin(100000), sink++; }
KEPT void both(void) { small(), large(), sink++; }
KEPT void recurse(int depth) { depth > 0 ? recurse(depth - 1) : large(), sink++; }
KEPT void jump_out(void) { small(), longjmp(top, 1); }
KEPT void abandoned(void) { jump_out(), sink++; }
KEPT void yield(void) { swapcontext(&coroutine, &scheduler), sink++; }
KEPT void in_coroutine(void) { small(), yield(), small(), sink++; }
KEPT void resume(void) { swapcontext(&scheduler, &coroutine), sink++; }
KEPT void branch_out(int depth) {
  if (depth == 0) return small();
  void (*volatile again)(int) = branch_out;
  again(depth - 1), recurse(0), sink++;
}
KEPT void* in_thread(void* unused) { return large(), unused; }
KEPT void* busy_thread(void* unused) {
  stage = 1;
  while (stage != 2) continue;
  return large(), unused;
}

KEPT void* endless_thread(void* unused) {
  for (;; stage = 1) small(), both();
  return unused;
}

static void leave_thread_running(void) {
  pthread_create(&(pthread_t){0}, NULL, endless_thread, NULL);
  while (stage != 1) continue;
  usleep(5000);
}

static void run_coroutine(void) {
  char stack[32768];
  getcontext(&coroutine);
  coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  coroutine.uc_link = &scheduler;
  makecontext(&coroutine, in_coroutine, 0);
  resume(), large(), resume();
}

static void run_generated_code(void) {
  unsigned char* code =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, "\x90\x90\xc3", 3);
  mprotect(code, 4096, PROT_READ | PROT_EXEC);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  fprintf(map, "%lx 3 replaced\r\n\n0x%lx 3 jit <made up>", (long)code, (long)code);
  fclose(map);
  for (int i = 0; i < 10; i++) ((void (*)(void))code)();
  puts(path);
}

static void run_threads(int count, void* (*function)(void*)) {
  for (pthread_t thread; count-- > 0; pthread_join(thread, NULL)) {
    pthread_create(&thread, NULL, function, NULL);
    if (function != busy_thread) continue;
    while (stage != 1) continue;
    CALLGRIND_START_INSTRUMENTATION;
    stage = 2;
  }
}

static void step(const char* word) {
  if (strcmp(word, "small") == 0) small();
  if (strcmp(word, "large") == 0) large();
  if (strcmp(word, "both") == 0) both();
  if (strcmp(word, "recurse") == 0) recurse(50);
  if (strcmp(word, "branch") == 0) branch_out(20);
  if (strcmp(word, "longjmp") == 0 && setjmp(top) == 0) abandoned();
  if (strcmp(word, "coroutine") == 0) run_coroutine();
  if (strcmp(word, "generate") == 0) run_generated_code();
  if (strcmp(word, "thread") == 0) run_threads(1, in_thread);
  if (strcmp(word, "threads") == 0) run_threads(300, in_thread);
  if (strcmp(word, "start-busy-thread") == 0) run_threads(1, busy_thread);
  if (strcmp(word, "leave-thread-running") == 0) leave_thread_running();
  if (strcmp(word, "fork") == 0 && fork() != 0) wait(NULL), _exit(0);
  if (strcmp(word, "crash") == 0) crash();
  if (strcmp(word, "abort") == 0) abort();
  if (strcmp(word, "wait") == 0) printf("%d\n", getpid()), fflush(stdout), getchar();
  if (strcmp(word, "start") == 0) CALLGRIND_START_INSTRUMENTATION;
  if (strcmp(word, "stop") == 0) CALLGRIND_STOP_INSTRUMENTATION;
  if (strcmp(word, "toggle") == 0) CALLGRIND_TOGGLE_COLLECT;
  if (strcmp(word, "zero") == 0) CALLGRIND_ZERO_STATS;
  if (strcmp(word, "dump") == 0) CALLGRIND_DUMP_STATS_AT("named");
  if (strcmp(word, "cg-start") == 0) VALGRIND_DO_CLIENT_REQUEST_STMT(0x43470000, 0, 0, 0, 0, 0);
  if (strcmp(word, "cg-stop") == 0) VALGRIND_DO_CLIENT_REQUEST_STMT(0x43470001, 0, 0, 0, 0, 0);
}

int main(int argc, char** argv) {
  for (int i = 1; i < argc; i++) step(argv[i]);
  return 0;
}
