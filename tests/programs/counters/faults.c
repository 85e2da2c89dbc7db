// Takes 4,000 page faults each in the main thread, another thread and a child. With an argument,
// its second thread first says "ready" and then waits for a byte of input.
#include <pthread.h>
#include <sys/wait.h>

#include "touch.h"

static void* worker(void* waits) {
  char byte = 0;
  if (waits && (write(1, "ready\n", 6) != 6 || read(0, &byte, 1) != 1)) return NULL;
  touch_pages(4000);
  return NULL;
}

int main(int argc, char** argv) {
  pthread_t thread;
  pthread_create(&thread, NULL, worker, argc > 1 ? argv : NULL);
  pthread_join(thread, NULL);
  touch_pages(4000);
  if (fork() == 0) {
    touch_pages(4000);
    _exit(0);
  }
  wait(NULL);
  return 0;
}
