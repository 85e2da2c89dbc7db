// Spends its time in the way that its first argument names.
#define _GNU_SOURCE
#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

static char** arguments;
static double seconds = 0.1;

KEEP void work(void) { spin(seconds); }

KEEP void two_thirds(long steps) { count_down(2 * steps); }
KEEP void one_third(long steps) { count_down(steps); }

// The lengths vary, so that the loop cannot fall into step with a sampler.
KEEP void split(void) {
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < seconds) {
    const long steps = 100000 + rand() % 400000;
    two_thirds(steps);
    one_third(steps);
  }
}

// Most pages of the buffer are never touched.
KEEP void large_frame(void) {
  volatile char buffer[40000];
  buffer[0] = 0;
  work();
  buffer[0]++;
}

KEEP void realigned(int size) {
  volatile char aligned[64] __attribute__((aligned(64)));
  volatile char* varying = alloca(size);
  aligned[0] = varying[0] = 0;
  work();
  aligned[0]++;
}
KEEP void odd_frame(void) {
  realigned(100);
  NO_TAIL_CALL;
}

KEEP void descend(int depth) {
  volatile char frame[1000];
  frame[0] = 0;
  if (depth == 0) work();
  if (depth > 0) descend(depth - 1);
  frame[0]++;
}
KEEP void too_deep(void) { descend(200); }

KEEP void handler(int number) {
  (void)number;
  work();
  NO_TAIL_CALL;
}
KEEP void in_handler(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  NO_TAIL_CALL;
}

KEEP void in_vdso(void) {
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < seconds) {
    for (int i = 0; i < 20000; i++) seconds_of(CLOCK_MONOTONIC_COARSE);
  }
}

KEEP void in_kernel(void) {
  static char block[1 << 20];
  FILE* zeros = fopen("/dev/zero", "r");
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < seconds && fread(block, sizeof block, 1, zeros)) {
  }
}

KEEP void coroutine(void) {
  work();
  NO_TAIL_CALL;
}
KEEP void in_coroutine(void) {
  ucontext_t home, away;
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
  away.uc_link = &home;
  makecontext(&away, coroutine, 0);
  swapcontext(&home, &away);
}

#ifdef __aarch64__
// stp x29,x30,[sp,-48]!; mov x29,sp; blr x0; ldp x29,x30,[sp],48; ret
static const unsigned caller[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
#else
// push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret
static const char caller[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#endif
KEEP void generated(void) {
  void* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
  memcpy(page, caller, sizeof caller);
  __builtin___clear_cache(page, (char*)page + sizeof caller);
  ((void (*)(void (*)(void)))page)(work);
  NO_TAIL_CALL;
}

KEEP void* in_thread(void* name) {
  pthread_setname_np(pthread_self(), name);
  work();
  return NULL;
}
KEEP void threads(void) {
  pthread_t first, second;
  pthread_create(&first, NULL, in_thread, "first");
  pthread_create(&second, NULL, in_thread, "second");
  pthread_join(first, NULL);
  pthread_join(second, NULL);
}

// As many threads as the third argument says, all alive at once.
static pthread_barrier_t everyone;
KEEP void* in_crowd(void* unused) {
  work();
  pthread_barrier_wait(&everyone);
  return unused;
}
KEEP void crowd(void) {
  const int count = atoi(arguments[3]);
  pthread_t thread;
  pthread_barrier_init(&everyone, NULL, count + 1);
  for (int i = 0; i < count; i++) pthread_create(&thread, NULL, in_crowd, NULL);
  pthread_barrier_wait(&everyone);
}

KEEP void in_child(void) { spin(seconds); }
KEEP void before_exec(void) { spin(seconds); }
KEEP void family(void) {
  if (fork() == 0) {
    in_child();
    exit(0);
  }
  wait(NULL);
  before_exec();
  execl(arguments[0], arguments[0], "work", arguments[2], NULL);
}

// Each library is loaded where the one before it was.
KEEP void plugins(void) {
  for (char** path = arguments + 3; *path != NULL; path++) {
    void* library = dlopen(*path, RTLD_NOW);
    ((void (*)(double))dlsym(library, "run_plugin"))(seconds);
    dlclose(library);
  }
}

// The sampler is still busy with one library's first sample when the next is loaded and slept in.
KEEP void fresh_naps(void) {
  for (char** path = arguments + 3; *path != NULL; path += 2) {
    ((void (*)(double))dlsym(dlopen(path[0], RTLD_NOW), "run_plugin"))(0.0003);
    ((void (*)(double))dlsym(dlopen(path[1], RTLD_NOW), "nap_in_plugin"))(seconds);
  }
}

KEEP void nap(void) {
  usleep(2e6 * seconds);
  NO_TAIL_CALL;
}
KEEP void work_and_nap(void) {
  work();
  nap();
  NO_TAIL_CALL;
}

// The C library's function for this keeps no frame.
KEEP void nap_by_number(void) {
  syscall(SYS_nanosleep, &(struct timespec){0, 1e9 * seconds}, NULL);
  NO_TAIL_CALL;
}

KEEP void bare_nap(void) {
  nap_by_number();
  NO_TAIL_CALL;
}

// The same stack is sampled both asleep and running.
KEEP void short_naps(void) {
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < seconds) {
    for (int i = 0; i < 2000; i++)
      syscall(SYS_nanosleep, &(struct timespec){0, i ? -1 : 2000000}, NULL);
  }
}

// epoll_wait is one of the calls that a stop breaks off.
KEEP void short_waits(void) {
  struct epoll_event event;
  const int nothing = epoll_create1(0);
  for (int round = 0; seconds_of(CLOCK_THREAD_CPUTIME_ID) < seconds; round++) {
    count_down(20000);
    if (epoll_wait(nothing, &event, 1, round % 50 == 0) != 0) exit(errno);
  }
}

// A stop also cuts these calls short. The child checks that every byte comes once, in order.
KEEP void long_transfers(void) {
  static unsigned char block[251 * 8000];
  int ends[2];
  const int zeros = open("/dev/zero", O_RDONLY);
  if (pipe(ends) != 0) exit(1);
  if (fork() == 0) {
    close(ends[1]);
    for (long total = 0, size; (size = read(ends[0], block, 50000)) > 0;) {
      for (long i = 0; i < size; i++, total++) {
        if (block[i] != total % 251) exit(2);
      }
    }
    exit(0);
  }
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < seconds) {
    if (getrandom(block, 200000, 0) != 200000) exit(3);
    if (read(zeros, block, sizeof block) != sizeof block) exit(4);
    for (size_t i = 0; i < sizeof block; i++) block[i] = i % 251;
    if (write(ends[1], block, sizeof block) != sizeof block) exit(5);
  }
  close(ends[1]);
  int status;
  if (wait(&status) < 0 || status != 0) exit(6);
}

KEEP void touch_pages(void) {
  volatile char* pages = mmap(NULL, 1000 << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  madvise((void*)pages, 1000 << 12, MADV_NOHUGEPAGE);
  for (int page = 0; page < 1000; page++) pages[page << 12] = 1;
}

// Says that it is ready, and works in two threads until its input ends.
KEEP void* serve(void* unused) {
  for (;;) work();
  return unused;
}
KEEP void server(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, serve, NULL);
  puts("ready");
  fflush(stdout);
  while (getchar() != EOF) continue;
}

KEEP void killed(void) {
  work();
  raise(SIGKILL);
}

#define MODE(name) \
  { #name, name }
static const struct {
  const char* name;
  void (*run)(void);
} modes[] = {MODE(work),         MODE(split),        MODE(large_frame), MODE(odd_frame),
             MODE(too_deep),     MODE(in_handler),   MODE(in_vdso),     MODE(in_kernel),
             MODE(in_coroutine), MODE(generated),    MODE(threads),     MODE(family),
             MODE(plugins),      MODE(work_and_nap), MODE(short_waits), MODE(touch_pages),
             MODE(server),       MODE(killed),       MODE(crowd),       MODE(long_transfers),
             MODE(short_naps),   MODE(bare_nap),     MODE(fresh_naps)};

int main(int count, char** words) {
  arguments = words;
  if (count > 2) seconds = atof(words[2]);
  for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
    if (strcmp(modes[i].name, words[1]) != 0) continue;
    modes[i].run();
    return 0;
  }
  return 2;
}
