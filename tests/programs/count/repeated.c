// Runs other code at the same addresses, as its argument says, and prints what that code returns.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/wait.h>
#include <unistd.h>

int patchable(void);
__asm__(
    ".text; .balign 64; .type patchable, @function; patchable: mov $7, %eax; ret\n"
    ".size patchable, . - patchable");

// All the steps call through this one site, often enough to make it hot.
static __attribute__((noipa)) void call(int (*function)(void)) {
  long sum = 0;
  for (int round = 0; round < 10000; ++round) sum += function();
  printf("%ld\n", sum / 10000);
}

static void generate(char value) {
  const char code[] = {0xb8, value, 0, 0, 0, 0xc3};
  void* page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, code, sizeof code);
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
  call(page);
}

static void patch(char value) {
  void* page = (void*)((uintptr_t)patchable & -4096);
  mprotect(page, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
  ((volatile char*)patchable)[1] = value;
  mprotect(page, 4096, PROT_READ | PROT_EXEC);
}

static int has_saved_code(void) {
  char line[512];
  FILE* maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps)) {
    if (strstr(line, "rwxp") && strstr(line, "memfd:")) return 1;
  }
  return 0;
}

// Unlike a shell, it does the same each time. Each command ends in ";".
static void run_each(char** words) {
  for (char** word = words; *word; ++word) {
    if (strcmp(*word, ";") != 0) continue;
    *word = 0;
    if (fork() == 0) _exit(execvp(*words, words));
    wait(0);
    words = word + 1;
  }
}

int main(int count, char** words) {
  const char* step = words[1];
  const char value = count > 2 ? atoi(words[2]) : 0;
  if (strcmp(step, "each") == 0) run_each(words + 2);
  if (strcmp(step, "load") == 0) call(dlsym(dlopen(words[2], RTLD_NOW), "answer"));
  if (strcmp(step, "locate") == 0) {
    int (*answer)(void) = dlsym(dlopen(words[2], RTLD_NOW), "answer");
    answer();
    printf("%p\n", answer);
  }
  if (strcmp(step, "jump") == 0) call((int (*)(void))strtoul(words[2], 0, 16));
  if (strcmp(step, "generate") == 0) generate(value);
  if (strcmp(step, "patch") == 0) patch(value);
  if (strcmp(step, "poke") == 0)
    pwrite(open("/proc/self/mem", O_RDWR), &value, 1, (intptr_t)patchable + 1);
  if (step[0] == 'p') call(patchable);
  if (strcmp(step, "describe") == 0)
    printf("%d %d %p\n", has_saved_code(), personality(0xffffffff), main);
}
