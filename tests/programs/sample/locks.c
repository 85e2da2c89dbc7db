// Threads that wait for locks of every kind and place. Each prints how long it waited.
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noipa))

pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;  // DECLARED
static pthread_mutex_t timed, robust, inheriting, guard;
struct {
  long balances[5];
  pthread_mutex_t lock;
} bank;
struct {
  int items;
  pthread_mutex_t lock;
} shards[4];
pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
sem_t no_lock;
pthread_barrier_t start;
volatile int is_ready, is_over;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long begin(void) {
  pthread_barrier_wait(&start);
  return now();
}

static void* end(const char* name, long since) {
  printf("%s %ld\n", name, now() - since);
  return NULL;
}

APART void* wait_for_mutex(void* mutex) {
  const long since = begin();
  pthread_mutex_lock(mutex);  // WAITS
  pthread_mutex_unlock(mutex);
  return end("mutex", since);
}

APART void* wait_a_while(void* mutex) {
  const long since = begin();
  pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 100});
  pthread_mutex_unlock(mutex);
  return end("timed", since);
}

APART void* wait_to_read(void* lock) {
  const long since = begin();
  pthread_rwlock_rdlock(lock);
  pthread_rwlock_unlock(lock);
  return end("read", since);
}

APART void* wait_to_write(void* lock) {
  const long since = begin();
  pthread_rwlock_wrlock(lock);
  pthread_rwlock_unlock(lock);
  return end("write", since);
}

APART void* wait_for_signal(void* condition) {
  pthread_mutex_lock(&guard);
  const long since = begin();
  while (!is_ready) pthread_cond_wait(condition, &guard);
  pthread_mutex_unlock(&guard);
  return end("signal", since);
}

APART void* wait_for_semaphore(void* semaphore) {
  const long since = begin();
  sem_wait(semaphore);
  return end("semaphore", since);
}

APART void nap(long microseconds) {
  usleep(microseconds);  // NAPS
  __asm__ volatile("");
}

static void set_up(pthread_mutex_t* mutex, int robustness, int protocol) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, robustness);
  pthread_mutexattr_setprotocol(&attributes, protocol);
  pthread_mutex_init(mutex, &attributes);
}

// All wait at once. The signalled thread then waits as long again to get its mutex back.
APART void every_kind(long microseconds) {
  pthread_mutex_t local = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t* const allocated = calloc(1, sizeof *allocated);
  set_up(&robust, PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE);
  set_up(&inheriting, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
  sem_init(&no_lock, 0, 0);
  pthread_mutex_t* const mutexes[] = {&plain,      &bank.lock, &shards[2].lock, &robust,
                                      &inheriting, &local,     allocated,       &timed};
  const struct {
    void* (*run)(void*);
    void* lock;
  } others[] = {{wait_for_mutex, &plain},
                {wait_to_read, &table},
                {wait_to_write, &table},
                {wait_for_signal, &ready},
                {wait_for_semaphore, &no_lock}};
  enum { mutex_count = 8, count = 13 };
  pthread_t threads[count];
  pthread_barrier_init(&start, NULL, count + 1);
  pthread_rwlock_wrlock(&table);
  for (int i = 0; i < mutex_count; ++i) {
    pthread_mutex_lock(mutexes[i]);
    pthread_create(&threads[i], NULL, mutexes[i] == &timed ? wait_a_while : wait_for_mutex,
                   mutexes[i]);
  }
  for (int i = 0; i < count - mutex_count; ++i)
    pthread_create(&threads[mutex_count + i], NULL, others[i].run, others[i].lock);
  printf("heap %ld\nstack %ld\n", (long)allocated, (long)&local);
  fflush(stdout);
  const long since = begin();
  nap(microseconds);
  pthread_mutex_lock(&guard);
  is_ready = 1;
  pthread_cond_signal(&ready);
  end("held", since);
  for (int i = 0; i < mutex_count; ++i) pthread_mutex_unlock(mutexes[i]);
  pthread_rwlock_unlock(&table);
  sem_post(&no_lock);
  const long signalled = now();
  nap(microseconds);
  end("guarded", signalled);
  pthread_mutex_unlock(&guard);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], NULL);
}

#define WORK(name)                                         \
  APART void name(long steps) {                            \
    for (long i = 0; i < steps; ++i) __asm__ volatile(""); \
  }
WORK(inside_long)
WORK(inside_short)
WORK(outside)

APART void* take_turns(void* steps) {
  while (!is_over) {
    pthread_mutex_lock(&plain);
    inside_long(3 * (long)steps);
    inside_short((long)steps);
    pthread_mutex_unlock(&plain);
    outside(2 * (long)steps);
  }
  return NULL;
}

// A third of the work is done without the lock, so no holder is ever there.
APART void contend(long microseconds, long steps) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], NULL, take_turns, (void*)steps);
  nap(microseconds);
  is_over = 1;
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}

int main(int count, char** words) {
  const long microseconds = atof(words[2]) * 1e6;
  if (strcmp(words[1], "every_kind") == 0) every_kind(microseconds);
  if (count > 3) contend(microseconds, atol(words[3]));
  return 0;
}
