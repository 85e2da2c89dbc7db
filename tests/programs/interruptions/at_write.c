// Preloaded into tally, this sends it SIGINT when it has written half of a temporary file in
// the current folder.
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t write(int descriptor, const void* bytes, size_t size) {
  char link[64], path[4096] = "", temporary[4096];
  strcat(getcwd(temporary, sizeof temporary - 16), "/.tally-");
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, temporary)) {
    return syscall(SYS_write, descriptor, bytes, size);
  }
  ssize_t written = syscall(SYS_write, descriptor, bytes, (size + 1) / 2);
  kill(getpid(), SIGINT);
  return written;
}
