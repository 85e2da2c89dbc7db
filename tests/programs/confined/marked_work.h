// What every mode can see: a function to count or probe, in a region, that is busy for a while.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <tally/region.h>
#include <unistd.h>

__attribute__((noinline)) void work(void) {
  static __thread volatile long sum;
  tally_region_begin("work");
  for (long i = 0; i < 2000000; ++i) sum += i;
  tally_region_end("work");
}

// Makes no system call but write.
static void say(const char* format, ...) {
  char line[200];
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(line, sizeof line - 1, format, arguments);
  va_end(arguments);
  line[size] = '\n';
  if (write(1, line, size + 1) < 0) _exit(90);
}
