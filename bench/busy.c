// busy threads|processes WORKERS CALLS: that many workers at once, each calling one small function.
// busy turns WORKERS CALLS: threads, one after another.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static long calls;
static pthread_barrier_t everyone;

__attribute__((noipa)) static long step(long value) { return value * 3 + 1; }

static void* work(void* barrier) {
  if (barrier != NULL) pthread_barrier_wait(barrier);
  long value = 0;
  for (long i = 0; i < calls; i++) value = step(value) & 0xffff;
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const int workers = atoi(argv[2]);
  calls = atol(argv[3]);
  if (strcmp(argv[1], "processes") == 0) {
    for (int i = 0; i < workers; i++) {
      if (fork() == 0) _exit(work(NULL) != NULL);
    }
    while (wait(NULL) > 0) continue;
    return 0;
  }
  if (strcmp(argv[1], "turns") == 0) {
    for (int i = 0; i < workers; i++) {
      pthread_t thread;
      if (pthread_create(&thread, NULL, work, NULL) != 0) return 1;
      pthread_join(thread, NULL);
    }
    return 0;
  }
  pthread_t threads[workers];
  pthread_barrier_init(&everyone, NULL, workers);
  for (int i = 0; i < workers; i++) {
    if (pthread_create(&threads[i], NULL, work, &everyone) != 0) return 1;
  }
  for (int i = 0; i < workers; i++) pthread_join(threads[i], NULL);
  return 0;
}
