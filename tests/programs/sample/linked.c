// Uses libprofiler in the way that its first argument names. It aborts if the library misbehaves.
#define _GNU_SOURCE
#undef NDEBUG
#include <alloca.h>
#include <assert.h>
#include <fcntl.h>
#include <gperftools/profiler.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

KEEP void wanted(void) { spin(0.1); }
KEEP void unwanted(void) { spin(0.05); }

static void start_and_stop(void) {
  struct ProfilerState state;
  assert(!ProfilingIsEnabledForAllThreads());
  assert(!ProfilerStart("missing/folder.prof"));
  unwanted();
  assert(ProfilerStart("out.prof") && ProfilingIsEnabledForAllThreads());
  assert(!ProfilerStart("second.prof"));
  ProfilerRegisterThread();
  ProfilerDisable();
  ProfilerEnable();
  assert(chdir("..") == 0);
  wanted();
  ProfilerFlush();
  ProfilerGetCurrentState(&state);
  assert(state.enabled && strcmp(state.profile_name, "out.prof") == 0);
  assert(state.samples_gathered >= 8 && labs(time(NULL) - state.start_time) < 100);
  ProfilerStop();
  ProfilerStop();
  unwanted();
  ProfilerGetCurrentState(&state);
  assert(!state.enabled && state.profile_name[0] == 0 && state.samples_gathered == 0);
}

static int is_set(void* flag) { return *(volatile int*)flag; }

static void filter(void) {
  static volatile int is_wanted;
  ProfilerStartWithOptions("out.prof", &(struct ProfilerOptions){is_set, (void*)&is_wanted});
  unwanted();
  is_wanted = 1;
  wanted();
}

// Leaves room for the kernel's signal frame, and a kilobyte more.
KEEP void* on_full_stack(void* unused) {
  pthread_attr_t attributes;
  char* lowest;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, (void**)&lowest, &size);
  const size_t spare = getauxval(AT_MINSIGSTKSZ) + 1024;
  volatile char* filler = alloca((char*)__builtin_frame_address(0) - lowest - spare);
  filler[0] = 0;
  wanted();
  filler[0]++;
  return unused;
}

static void small_stack(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32768);
  unwanted();  // binds the clock's symbol, which takes stack
  ProfilerStart("out.prof");
  assert(pthread_create(&thread, &attributes, on_full_stack, NULL) == 0);
  pthread_join(thread, NULL);
}

static void closed_descriptors(void) {
  ProfilerStart("out.prof");
  close_range(3, UINT_MAX, 0);
  for (int expected = 3; expected < 20; expected++) assert(dup(STDOUT_FILENO) == expected);
  wanted();
}

static void stop_profiler(int number) {
  (void)number;
  ProfilerStop();
}

static void stop_in_handler(void) {
  signal(SIGUSR1, stop_profiler);
  ProfilerStart("out.prof");
  wanted();
  raise(SIGUSR1);
  unwanted();
}

static void toggled(void) {
  for (int round = 0; round < 2; round++) {
    unwanted();
    raise(SIGUSR2);
    wanted();
    raise(SIGUSR2);
  }
}

KEEP void branch(unsigned path, int depth) {
  if (depth == 0) return count_down(20000);
  if (path & 1) {
    branch(path >> 1, depth - 1);
    __asm__ volatile("nop");
  } else {
    branch(path >> 1, depth - 1);
    __asm__ volatile("nop; nop");
  }
}

// Every sample has a long stack of its own, so the file outgrows its first size.
static void many_stacks(void) {
  ProfilerStart("out.prof");
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < 0.3) branch(rand(), 900);
  _exit(0);
}

static void* traced[4];
static void trace_interrupted(int number, siginfo_t* info, void* context) {
  assert(number == info->si_signo && ProfilerGetStackTrace(traced, 4, 0, context) == 4);
  assert(traced[0] == (void*)((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP]);
}

KEEP void stack_trace(void) {
  assert(ProfilerGetStackTrace(traced, 2, 0, NULL) == 2 &&
         traced[1] == __builtin_return_address(0));
  assert(ProfilerGetStackTrace(traced, 1, 1, NULL) == 1 &&
         traced[0] == __builtin_return_address(0));
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = trace_interrupted, .sa_flags = SA_SIGINFO},
            NULL);
  raise(SIGUSR1);
}

static void main_thread_leaves(void) {
  ProfilerStart("out.prof");
  wanted();
  pthread_exit(NULL);
}

int main(int count, char** words) {
#define MODE(name) \
  if (count > 1 && strcmp(words[1], #name) == 0) return name(), 0
  MODE(start_and_stop);
  MODE(filter);
  MODE(small_stack);
  MODE(closed_descriptors);
  MODE(stop_in_handler);
  MODE(toggled);
  MODE(many_stacks);
  MODE(stack_trace);
  MODE(main_thread_leaves);
  return 2;
}
