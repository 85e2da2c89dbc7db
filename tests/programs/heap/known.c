// Allocations that are known by construction. The first argument picks them.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone))

static void* volatile kept;
static void* keep(void* block) { return kept = block; }

SITE void churn(void) {
  for (int i = 0; i < 1000; ++i) free(keep(malloc(24)));  // churn's line
}

SITE void leak(void) {
  for (int i = 0; i < 10; ++i) keep(calloc(3, 100));
}

SITE void hoard(void) {
  void* blocks[8];
  for (int i = 0; i < 8; ++i) blocks[i] = keep(malloc(1 << 20));
  usleep(20000);
  for (int i = 0; i < 8; ++i) free(blocks[i]);
}

SITE void grow(void) {
  void* block = NULL;
  for (size_t size = 64; size <= 65536; size *= 2) block = keep(realloc(block, size));
  free(block);
}

SITE void family(void) {
  void* aligned = NULL;
  if (posix_memalign(&aligned, 64, 1) != 0) abort();
  void* blocks[] = {
      aligned,           aligned_alloc(2, 2),      memalign(64, 4),
      keep(valloc(8)),   reallocarray(NULL, 4, 4), strdup(kept = "a text of 31 letters, and a NUL"),
      keep(calloc(8, 8))};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; ++i) free(keep(blocks[i]));
}

SITE void map(void) {
  char* pages = mmap(NULL, 3 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(memset(pages, 1, 3 << 20), 3 << 20);
  keep(NULL);
}

SITE void recurse(int depth) {
  depth == 0 ? free(keep(malloc(5))) : recurse(depth - 1);
  keep(NULL);
}

static char arena[1 << 16], *arena_top = arena;
SITE void* pool_take(const char* name, size_t size) {
  keep((void*)name);
  return keep((arena_top += size) - size);
}
SITE void pool_give(const char* name, void* block) {
  keep((void*)name);
  keep(block);
}
SITE void use_pool(const char* name) {
  for (int i = 0; i < 5; ++i) {
    void* block = pool_take(name, 100 + strlen(name));
    if (i >= 2) pool_give(name, block);
  }
  keep(NULL);
}

static void* work_in_thread(void* unused) {
  churn();
  leak();
  return unused;
}

static void on_signal(int number) {
  leak();
  keep(&number);
}

int main(int count, char** words) {
  const char* what = count > 1 ? words[1] : "";
  if (count == 1) churn(), leak(), hoard(), grow(), family(), map(), recurse(100), puts("done");
  if (strcmp(what, "leak") == 0) leak();
  if (strcmp(what, "pool") == 0) use_pool(what);
  if (strcmp(what, "signal") == 0) signal(SIGUSR1, on_signal), raise(SIGUSR1);
  if (strcmp(what, "kill") == 0) churn(), leak(), raise(atoi(words[2]));
  if (strcmp(what, "threads") == 0) {
    pthread_t threads[300];
    for (int i = 0; i < 300; ++i) pthread_create(&threads[i], NULL, work_in_thread, NULL);
    for (int i = 0; i < 300; ++i) pthread_join(threads[i], NULL);
  }
  if (strcmp(what, "children") == 0) {
    char* again[] = {words[0], "leak", NULL};
    pid_t child;
    leak();
    if (fork() == 0) churn(), exit(0);
    posix_spawn(&child, words[0], NULL, NULL, again, environ);
    while (wait(NULL) > 0) continue;
    execv("/dev/null", again);
    churn();
    execv(words[0], again);
  }
#ifndef STATIC
  for (int round = 0; round < 2 && strcmp(what, "library") == 0; ++round) {
    void* library = dlopen(words[2 + round], RTLD_NOW);
    ((void (*)(void))dlsym(library, "leak"))();
    dlclose(library);
  }
#endif
  for (int letter; strcmp(what, "server") == 0 && (letter = getchar()) != EOF;) {
    churn();
    leak();
    putchar(letter);
    fflush(stdout);
  }
  return 0;
}
