// Spends its time below functions that end by jumping, and in threads and children that differ only
// in how long they work.
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum { unit = 60000000 };

KEEP void last(long steps) { count_down(steps); }
KEEP void middle(long steps) { last(steps + 1); }
KEEP void first(long steps) { middle(steps + 1); }

KEEP void left(long steps) { last(steps + 1); }
KEEP void right(long steps) { last(steps + 2); }
KEEP void either(long steps) { steps % 2 ? left(steps) : right(steps); }

KEEP void* idle(void* unused) { return unused; }
KEEP void* busy(void* unused) {
  count_down(unit);
  return unused;
}

KEEP void in_child(long steps) {
  if (fork() == 0) {
    count_down(steps);
    exit(0);
  }
  wait(NULL);
}

int main(int count, char** words) {
  const char mode = count > 1 ? words[1][0] : 0;
  if (mode == 0) first(unit);
  for (int turn = 0; mode == 'e' && turn < count; turn++) either(unit + turn);
  for (int turn = 0; mode == 't' && turn < atoi(words[2]); turn++) {
    pthread_t thread;
    pthread_create(&thread, NULL, turn == 2 ? busy : idle, NULL);
    pthread_join(thread, NULL);
    in_child(turn == 1 ? unit : 1);
  }
  return 0;
}
