// Works in two threads, and gives a sanitizer nothing to complain of.
#include <pthread.h>
#include <stdlib.h>

#include "marked_work.h"

static void* work_in_thread(void* unused) {
  work();
  return unused;
}

int main(void) {
  pthread_t thread;
  char* text = strdup("done");
  pthread_create(&thread, NULL, work_in_thread, NULL);
  work();
  pthread_join(thread, NULL);
  say("%s", text);
  free(text);
}
