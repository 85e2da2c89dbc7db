#pragma once

#include <sys/mman.h>
#include <unistd.h>

// Takes one page fault for each page.
__attribute__((noinline)) static void touch_pages(long pages) {
  const long size = pages * 4096;
  char* memory = (char*)mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (long offset = 0; offset < size; offset += 4096) ((volatile char*)memory)[offset] = 1;
  munmap(memory, size);
}
