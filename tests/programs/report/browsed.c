#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noipa))

KEEP long inner(long count) {
  long sum = 0;
  for (long index = 0; index < count; index++) sum += index * index % 7;  // the hot line
  return sum;
}

KEEP long middle(long count) {
  return inner(count) + 1;  // the call
}

KEEP void rare(char* block) {
  for (int round = 0; round < 300; round++) memchr(block, round + 1, 100 + round) && (block[0] = 1);
}

int main(void) {
  rare(calloc(1, 1000));
  return middle(100000) + middle(50000) == 0;
}
