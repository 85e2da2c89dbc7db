// Runs the generated function `scramble` many times, under a fast timer if there is an argument,
// and prints a digest of the registers that it leaves.
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>

unsigned long scramble(unsigned long seed);

static volatile int ticks;

static void on_alarm(int number) {
  ticks += number == SIGALRM;
  __asm__ volatile("xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d"
                   :
                   :
                   : "r9", "r10", "r11", "cc");
}

int main(int argc, char** argv) {
  (void)argv;
  signal(SIGALRM, on_alarm);
  if (argc > 1) setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
  unsigned long digest = 1;
  for (int i = 0; i < ROUNDS; i++) digest = scramble(digest);
  signal(SIGALRM, SIG_IGN);
  printf("%lx\n", digest);
  return argc > 1 && ticks == 0;
}
