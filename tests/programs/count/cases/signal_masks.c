// build: gcc -O2 -g -frounding-math -lm
// Masks in and around handlers, the calls that wait under a mask, queued values, one-shot handlers,
// and the floating-point state that a handler starts with and gives back.
// calls: on_signal 7
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <poll.h>
#include <signal.h>
#include <sys/select.h>
#include <unistd.h>

#include "check.h"

static sigset_t inside;
static volatile int values, rounding;

KEPT void on_signal(int number, siginfo_t* info, void* context) {
  (void)context;
  sigprocmask(SIG_BLOCK, NULL, &inside);
  if (number == SIGRTMIN) values = values * 10 + info->si_value.sival_int;
  rounding = fegetround();
  fesetround(FE_DOWNWARD);
}

static void handle(int number, int flags) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | flags};
  sigaddset(&action.sa_mask, SIGHUP);
  sigaction(number, &action, NULL);
}

int main(void) {
  sigset_t blocked, waiting, now;
  sigfillset(&blocked);
  sigemptyset(&waiting);
  sigaddset(&waiting, SIGINT);
  sigprocmask(SIG_SETMASK, &blocked, NULL);
  handle(SIGUSR1, SA_RESTART);
  fesetround(FE_UPWARD);
  for (int way = 0; way < 3; way++) {
    raise(SIGUSR1);
    int result = way == 0 ? sigsuspend(&waiting) : 0;
    if (way == 1) result = ppoll(NULL, 0, NULL, &waiting);
    if (way == 2) result = pselect(0, NULL, NULL, NULL, NULL, &waiting);
    CHECK(result == -1 && errno == EINTR);
    CHECK(sigismember(&inside, SIGINT) && sigismember(&inside, SIGHUP));
    CHECK(sigismember(&inside, SIGUSR1) && !sigismember(&inside, SIGTERM));
    sigprocmask(SIG_BLOCK, NULL, &now);
    CHECK(sigismember(&now, SIGTERM) && sigismember(&now, SIGSEGV));
  }
  volatile double one = 1, three = 3;
  CHECK(rounding == FE_TONEAREST && fegetround() == FE_UPWARD && one / three * three > 1);

  raise(SIGSEGV);
  CHECK(sigwaitinfo(&blocked, NULL) == SIGSEGV);
  handle(SIGRTMIN, 0);
  for (int value = 1; value <= 3; value++) sigqueue(getpid(), SIGRTMIN, (union sigval){value});
  sigprocmask(SIG_SETMASK, &waiting, NULL);
  CHECK(values == 123);

  handle(SIGTRAP, SA_RESETHAND | SA_NODEFER);
  raise(SIGTRAP);
  CHECK(!sigismember(&inside, SIGTRAP) && signal(SIGTRAP, SIG_IGN) == SIG_DFL);
  raise(SIGTRAP);
  CHECK(signal(SIGKILL, SIG_IGN) == SIG_ERR);
  return 0;
}
