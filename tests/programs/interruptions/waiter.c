// With an argument it forks, says so, and both processes spin until a signal ends them.
#include <unistd.h>

volatile int turns;

__attribute__((noinline)) void work(void) {
  for (int i = 0; i < 100000; i++) turns++;
}

int main(int argc, char** argv) {
  work();
  if (argc == 1) return 0;
  alarm(60);
  if (fork() == 0) {
    alarm(60);
    write(1, "ready\n", 6);
  }
  for (;;) work();
}
