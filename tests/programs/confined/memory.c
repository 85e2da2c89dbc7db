// Locks or limits its own memory, and prints what it then finds.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "marked_work.h"

static char* map(size_t size) {
  return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

// The kernel refuses to drop locked pages.
static void describe(const char* name, char* page) {
  unsigned char residence = 0;
  mincore(page, 4096, &residence);
  say("%s: resident %d, locked %d", name, residence & 1, madvise(page, 4096, MADV_DONTNEED) != 0);
}

static void* work_in_thread(void* unused) {
  work();
  return unused;
}

static void run_threads(int count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 128 << 10);
  pthread_t threads[count];
  for (int i = 0; i < count; ++i)
    say("%d", pthread_create(&threads[i], &small, work_in_thread, NULL));
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

static void lock(int flags) {
  char* before = map(65536) + 32768;
  say("mlockall: %d", mlockall(flags) == 0 ? 0 : errno);
  describe("before", before);
  describe("after", map(65536) + 32768);
  describe("heap", (char*)(((long)sbrk(65536) + 32768) & -4096));
  say("16 MiB: %d", map(16 << 20) == MAP_FAILED ? errno : 0);
  run_threads(1);
  if (fork() == 0) {
    describe("child", map(65536));
    _exit(0);
  }
  wait(NULL);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  say("under 200 MB: %d", usage.ru_maxrss < 200000);
  munlockall();
  describe("unlocked", map(65536));
}

static void limit(void) {
  setrlimit(RLIMIT_AS, &(struct rlimit){64 << 20, 64 << 20});
  say("%d %d", map(40 << 20) != MAP_FAILED, map(40 << 20) != MAP_FAILED);
  run_threads(1);
}

static int recurse(int depth) {
  volatile int below = depth == 0 ? 0 : recurse(depth - 1);
  return below + 1;
}

static void inherit(void) {
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    struct rlimit limit;
    getrlimit(resource, &limit);
    say("%ld %ld", limit.rlim_cur, limit.rlim_max);
  }
  say("%d %d", map(50 << 20) != MAP_FAILED, map(5L << 30) != MAP_FAILED);
  run_threads(8);
  say("%d", recurse(200000));
}

int main(int count, char** words) {
  if (count > 2) lock(atoi(words[2]));
  if (strcmp(words[1], "limit") == 0) limit();
  if (strcmp(words[1], "inherit") == 0) inherit();
}
