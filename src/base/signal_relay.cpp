#include "base/signal_relay.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>

namespace tally {
namespace {

constexpr int relayed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};

std::atomic<pid_t> relay_target;

void relay(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const pid_t target = relay_target;
  const bool from_terminal = info->si_code == SI_KERNEL && number != SIGALRM;
  if (target > 0 && !from_terminal && info->si_pid != target) kill(target, number);
  errno = saved_errno;
}

}  // namespace

SignalRelay::SignalRelay() {
  struct sigaction action {};
  action.sa_sigaction = relay;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int number : relayed_signals) sigaddset(&action.sa_mask, number);
  pthread_sigmask(SIG_BLOCK, &action.sa_mask, &previous_mask_);
  for (const int number : relayed_signals) sigaction(number, &action, &previous_[number]);
  // An ignored SIGCHLD would lose the program's exit status.
  const struct sigaction by_default {};
  sigaction(SIGCHLD, &by_default, &previous_[SIGCHLD]);
}

SignalRelay::~SignalRelay() {
  relay_target = 0;
  restore();
}

void SignalRelay::restore() const {
  for (const int number : relayed_signals) sigaction(number, &previous_[number], nullptr);
  sigaction(SIGCHLD, &previous_[SIGCHLD], nullptr);
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

void SignalRelay::pass_to(pid_t program) const {
  relay_target = program;
  pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
}

}  // namespace tally
