// Regions whose page faults are known by construction. The argument chooses what happens.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <tally/region.h>
#include <time.h>

#include "touch.h"

static void* worker(void* pages) {
  tally_region_begin("worker");
  touch_pages((long)pages);
  tally_region_end("worker");
  return NULL;
}

static void nested(void) {
  pthread_t threads[2];
  tally_region_begin("outer");
  touch_pages(1000);
  for (int round = 0; round < 3; ++round) {
    char name[] = "inner";
    tally_region_begin(name);
    name[0] = 'x';
    touch_pages(500);
    tally_region_end("inner");
  }
  pthread_create(&threads[0], NULL, worker, (void*)700);
  pthread_create(&threads[1], NULL, worker, (void*)900);
  for (int index = 0; index < 2; ++index) pthread_join(threads[index], NULL);
  tally_region_end("outer");
}

static void unbalanced(void) {
  tally_region_end("stray");
  tally_region_begin("outer");
  tally_region_begin("skipped");
  tally_region_end("outer");
  tally_region_begin("forgotten");
  touch_pages(400);
}

static void forking(void) {
  tally_region_begin("outer");
  if (fork() == 0) {
    worker((void*)600);
    _exit(0);
  }
  wait(NULL);
  tally_region_end("outer");
}

// More threads, one after the other, than there are descriptors for their counters.
static void many_threads(void) {
  for (int round = 0; round < 600; ++round) {
    pthread_t thread;
    pthread_create(&thread, NULL, worker, (void*)10);
    pthread_join(thread, NULL);
  }
}

// Puts a pipe with data in it at every descriptor, where the counters were too.
static void closing(void) {
  int ends[2];
  char text[8] = "";
  tally_region_begin("outer");
  if (pipe(ends) != 0 || write(ends[1], "intact", 6) != 6) return;
  for (int number = 10; number < 1100; ++number) dup2(ends[0], number);
  tally_region_end("outer");
  if (read(ends[0], text, 6) == 6) puts(text);
}

__attribute__((noinline)) static void spin(long rounds) {
  for (volatile long round = 0; round < rounds; round = round + 1) continue;
}

// Three quarters of the time is in one region, in stays far shorter than a sampling period.
static void alternating(void) {
  while (clock() < CLOCKS_PER_SEC / 2) {
    for (int round = 0; round < 100; ++round) {
      tally_region_begin("short");
      spin(20000);
      tally_region_end("short");
      tally_region_begin("long");
      for (int part = 0; part < 3; ++part) spin(20000);
      tally_region_end("long");
    }
  }
}

int main(int argc, char** argv) {
  const char* what = argc > 1 ? argv[1] : "nested";
  if (strcmp(what, "nested") == 0) nested();
  if (strcmp(what, "unbalanced") == 0) unbalanced();
  if (strcmp(what, "fork") == 0) forking();
  if (strcmp(what, "threads") == 0) many_threads();
  if (strcmp(what, "close") == 0) closing();
  if (strcmp(what, "alternate") == 0) alternating();
  if (strcmp(what, "killed") == 0) {
    worker((void*)300);
    raise(SIGKILL);
  }
  puts("done");
  return 7;
}
