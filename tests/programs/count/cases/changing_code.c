// build: gcc -O2 -g -pthread -Wl,-z,execstack
// Code that changes between mprotects, through a second mapping, by mremap, under a thread that is
// running it, on the stack, and in the program's own text.
// calls: call 2005
#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { kPage = 4096, kCode = PROT_READ | PROT_EXEC, kData = PROT_READ | PROT_WRITE };

KEPT int call(void* code) { return ((int (*)(void))code)(); }
KEPT int original(void) { return 1; }

static void write_constant(char* code, int value) {
  memcpy(code, "\xb8....\xc3", 6);
  memcpy(code + 1, &value, sizeof value);
}

static void* run_loop(void* code) { return (void*)(long)((int (*)(void))code)(); }

int main(void) {
  char* page = mmap(NULL, kPage, kData, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int file = memfd_create("code", 0);
  CHECK(ftruncate(file, kPage) == 0);
  char* written = mmap(NULL, kPage, kData, MAP_SHARED, file, 0);
  char* run = mmap(NULL, kPage, kCode, MAP_SHARED, file, 0);
  for (int value = 0; value < 1000; value++) {
    mprotect(page, kPage, kData);
    write_constant(page, value);
    mprotect(page, kPage, kCode);
    write_constant(written, -value);
    CHECK(call(page) == value && call(run) == -value);
  }
  CHECK(call(mremap(page, kPage, kPage, MREMAP_MAYMOVE | MREMAP_FIXED, run)) == 999);

  // A loop that ends only when its jump is overwritten.
  char* loop = mmap(NULL, kPage, kCode | kData, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(loop, "\xeb\xfe", 2);
  write_constant(loop + 2, 7);
  pthread_t thread;
  void* result;
  pthread_create(&thread, NULL, run_loop, loop);
  usleep(5000);
  *(volatile char*)(loop + 1) = 0;
  CHECK(pthread_join(thread, &result) == 0 && result == (void*)7);

  char on_stack[8];
  write_constant(on_stack, 8);
  CHECK(call(on_stack) == 8);

  char* text = (char*)((long)original & -kPage);
  CHECK(call(original) == 1 && mprotect(text, 2 * kPage, kCode | kData) == 0);
  write_constant((char*)original, 2);
  CHECK(call(original) == 2 && mprotect(text, 2 * kPage, kCode) == 0 && call(original) == 2);
  return 0;
}
