// Keeps taking the locks of the loader, of exceptions and of malloc, in several threads, and forks.
#include <dlfcn.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>
#include <thread>

#include "spin.h"

KEEP void throw_from(int depth) {
  if (depth == 0) throw std::runtime_error("thrown");
  throw_from(depth - 1);
  NO_TAIL_CALL;
}

KEEP void contend(const char* library) {
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < 0.15) {
    dlclose(dlopen(library, RTLD_NOW));
    dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return 0; }, nullptr);
    try {
      throw_from(10);
    } catch (const std::runtime_error&) {
    }
  }
}

int main(int, char** words) {
  std::thread first(contend, words[1]), second(contend, words[2]);
  for (int child = 0; child < 20; child++) {
    if (fork() == 0) _exit(0);
    wait(nullptr);
  }
  first.join();
  second.join();
  puts("done");
}
