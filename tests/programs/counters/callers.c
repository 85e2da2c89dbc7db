// `leaf` is called 3 times from one line, 5 from another, once through a jump and 7 times in a
// child.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
volatile int sink;

APART void leaf(int microseconds) {
  if (microseconds > 0) usleep(microseconds);
  ++sink;
}

APART void slow(void) {
  for (int i = 0; i < 3; ++i) leaf(10000);  // SLOW
  ++sink;
}

static inline __attribute__((always_inline)) void often(int times) {
  for (int i = 0; i < times; ++i) leaf(0);  // OFTEN
}

APART void jumps(void) { leaf(0); }

APART void outer(void) {
  slow();
  often(5);
  jumps();  // JUMPS
  ++sink;
}

APART int compare(const void* left, const void* right) { return left != right; }

int main(void) {
  outer();
  qsort((int[]){1, 2}, 2, sizeof(int), compare);
  if (fork() == 0) often(7);
  wait(NULL);
  return 0;
}
