// build: gcc -O2 -g
// Pushes the flags under a fast timer. They must not show that a signal has the thread stepped.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

static volatile sig_atomic_t signals;

static void on_timer(int number) { signals += number == SIGALRM; }

int main(void) {
  enum { kTrapFlag = 0x100 };
  unsigned long seen = 0;
  signal(SIGALRM, on_timer);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  while (signals < 500) seen |= __builtin_ia32_readeflags_u64() & kTrapFlag;
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  printf("trap flag %lx\n", seen);
  return seen != 0;
}
