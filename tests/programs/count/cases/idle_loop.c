// build: gcc -O2 -g
// A signal reaches a loop whose instructions all translate to nothing, as Go's `for {}` does.
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static void leave(int number) { _exit(number != SIGALRM); }

int main(void) {
  signal(SIGALRM, leave);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {.tv_usec = 50000}}, NULL);
  __asm__ volatile("1: nop; nop; jmp 1b");
}
