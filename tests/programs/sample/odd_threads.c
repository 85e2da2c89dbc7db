// Runs a thread under each name given. The functions' names are also hexadecimal numbers.

#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>

static volatile long sum;

__attribute__((noinline)) static void add(void) {
  for (long i = 0; i < 200000; i++) sum += i;
}

static void* face(void* name) {
  prctl(PR_SET_NAME, name);
  struct timespec used = {0};
  while (used.tv_nsec < 8000000) {
    add();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  }
  return name;
}

int main(int argc, char** argv) {
  for (int word = 1; word < argc; word++) {
    pthread_t thread;
    pthread_create(&thread, NULL, face, argv[word]);
    pthread_join(thread, NULL);
  }
}
