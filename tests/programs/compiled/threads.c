// Waves of threads that all run one loop. Usage: threads WAVES THREADS TURNS

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static __thread long sink;

__attribute__((noinline)) void take_step(void) {
  sink++;  // step
}

static void* work(void* turns) {
  for (long i = 0; i < (long)turns; i++) take_step();
  return (void*)sink;
}

int run_threads(int waves, int count, long turns) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
  for (int wave = 0; wave < waves; wave++) {
    pthread_t threads[count];
    for (int i = 0; i < count; i++) {
      if (pthread_create(&threads[i], &small, work, (void*)turns) != 0) return 1;
    }
    for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  }
  return 0;
}

#ifdef LARGE_THREAD_LOCAL
__thread char large[1 << 20];
#endif

int main(int argc, char** argv) {
  return argc == 4 ? run_threads(atoi(argv[1]), atoi(argv[2]), atol(argv[3])) : 2;
}
