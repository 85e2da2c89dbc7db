// build: gcc -O2 -g -pthread
// Cancels a blocked and a busy thread, runs thousands on the smallest stacks, and exits while two
// others are still running.
// calls: clean_up 2
// calls: brief 2000
#define _GNU_SOURCE
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

static atomic_int started, cleaned;

KEPT void clean_up(void* unused) { cleaned += unused == NULL; }
KEPT void* brief(void* argument) { return argument; }

static void* endless(void* is_busy) {
  pthread_cleanup_push(clean_up, NULL);
  if (is_busy) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  started++;
  while (1) is_busy ? 0 : pause();
  pthread_cleanup_pop(0);
  return NULL;
}

int main(void) {
  pthread_t threads[100];
  void* result;
  for (long is_busy = 0; is_busy < 2; is_busy++) {
    pthread_create(threads, NULL, endless, (void*)is_busy);
    while (started <= is_busy) usleep(100);
    pthread_cancel(threads[0]);
    CHECK(pthread_join(threads[0], &result) == 0 && result == PTHREAD_CANCELED);
  }
  pthread_attr_t tiny;
  pthread_attr_init(&tiny);
  pthread_attr_setstacksize(&tiny, PTHREAD_STACK_MIN);
  for (int wave = 0; wave < 20; wave++) {
    for (int i = 0; i < 100; i++)
      CHECK(pthread_create(threads + i, &tiny, brief, threads + i) == 0);
    for (int i = 0; i < 100; i++)
      CHECK(pthread_join(threads[i], &result) == 0 && result == threads + i);
  }
  for (long is_busy = 0; is_busy < 2; is_busy++)
    pthread_create(threads, NULL, endless, (void*)is_busy);
  while (started < 4) usleep(100);
  return cleaned != 2;
}
