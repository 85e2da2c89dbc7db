// Leaves probed functions in every irregular way, and prints what it sees of its own stack. It
// sleeps after each, which must not count as their time.
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <unistd.h>

#include <cstdio>

#define PROBED extern "C" __attribute__((noinline))

static jmp_buf escape;
static volatile int sink;

static void print_place(void* address) {
  Dl_info place{};
  dladdr(address, &place);
  std::printf("%s+%ld\n", place.dli_sname ? place.dli_sname : "?",
              static_cast<char*>(address) - static_cast<char*>(place.dli_fbase));
}

struct Cleanup {
  ~Cleanup() { std::puts("cleanup"); }
};

PROBED void odd_caller() {
  print_place(__builtin_return_address(0));
  sink = 0;
}

PROBED void odd_backtrace() {
  void* frames[32];
  const int count = backtrace(frames, 32);
  for (int index = 0; index < count; ++index) print_place(frames[index]);
}

PROBED void odd_throw() { throw 5; }
PROBED void odd_jump() { longjmp(escape, 1); }
PROBED void odd_exit() { pthread_exit(nullptr); }

PROBED void odd_through(void (*inner)()) {
  inner();
  sink = 0;
}

PROBED void odd_cleaning(void (*inner)()) {
  const Cleanup cleanup;
  odd_through(inner);
}

// Which definition is next depends on the caller.
PROBED void* odd_lookup(const char* name) { return dlsym(RTLD_NEXT, name); }

static void* exiting_thread(void*) {
  odd_cleaning(odd_exit);
  return nullptr;
}

int main(int count, char**) {
  odd_through(odd_caller);
  odd_cleaning(odd_backtrace);
  std::printf("%d\n", odd_lookup("puts") == dlsym(RTLD_NEXT, "puts"));
  try {
    odd_cleaning(odd_throw);
  } catch (int number) {
    std::printf("caught %d\n", number);
  }
  usleep(300000);
  if (setjmp(escape) == 0) odd_through(odd_jump);
  usleep(300000);
  if (count > 1) return 0;
  pthread_t thread;
  pthread_create(&thread, nullptr, exiting_thread, nullptr);
  pthread_join(thread, nullptr);
  usleep(300000);
}
