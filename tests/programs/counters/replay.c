// Preloaded into tally, it stands in for a kernel with hardware counters: each such event opens,
// and the read of a group whose leader has config N gives the words of $REPLY_N.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static long open_reply(unsigned long config) {
  char name[32];
  snprintf(name, sizeof name, "REPLY_%lu", config);
  const int file = memfd_create("reply", MFD_CLOEXEC);
  for (char* text = getenv(name); text != NULL && *text != '\0';) {
    const unsigned long word = strtoul(text, &text, 10);
    if (write(file, &word, sizeof word) < 0) return -1;
  }
  lseek(file, 0, SEEK_SET);
  return file;
}

long syscall(long number, ...) {
  long words[6];
  va_list arguments;
  va_start(arguments, number);
  for (int index = 0; index < 6; ++index) words[index] = va_arg(arguments, long);
  va_end(arguments);
  const struct perf_event_attr* event = (const struct perf_event_attr*)words[0];
  if (number == SYS_perf_event_open && event->type != PERF_TYPE_SOFTWARE) {
    return open_reply(event->config);
  }
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
