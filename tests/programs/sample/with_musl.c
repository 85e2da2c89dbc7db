// Spends its time in and below a C library that has no unwind tables.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "spin.h"

KEEP int compare(const void* left, const void* right) { return *(int*)left - *(int*)right; }

KEEP void* sort_and_print(void* unused) {
  int numbers[500];
  char text[64];
  const double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 0.06;
  while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 500; i++) numbers[i] = rand() + snprintf(text, sizeof text, "%f", i / 7.0);
    qsort(numbers, 500, sizeof *numbers, compare);
  }
  return unused;
}

KEEP void handler(int number) {
  sort_and_print(&number);
  NO_TAIL_CALL;
}

KEEP void* in_thread(void* unused) {
  sort_and_print(unused);
  return NULL;
}

int main(void) {
  pthread_t thread;
  sort_and_print(NULL);
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  pthread_create(&thread, NULL, in_thread, NULL);
  return pthread_join(thread, NULL);
}
