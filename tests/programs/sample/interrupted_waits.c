// Waits with epoll while signals come, and fails unless exactly the handled ones end the wait.
#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>
#include <unistd.h>

// The ignored signal comes as the handler returns.
static void on_alarm(int number) { raise(number == SIGALRM ? SIGCHLD : 0); }

int main(void) {
  struct epoll_event event;
  const int nothing = epoll_create1(0);
  if (fork() == 0) return usleep(50000);
  if (epoll_wait(nothing, &event, 1, 500) != 0) return 1;

  struct sigaction action = {.sa_handler = on_alarm};
  sigaddset(&action.sa_mask, SIGCHLD);
  sigaction(SIGALRM, &action, 0);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100000}, {0, 100000}}, 0);
  for (int round = 0; round < 5; ++round) {
    if (epoll_wait(nothing, &event, 1, 20000) != -1 || errno != EINTR) return 2;
  }
}
