#include "base/signals.h"

namespace tally {

BlockedSignals::BlockedSignals() {
  sigfillset(&set_);
  pthread_sigmask(SIG_BLOCK, &set_, &previous_);
}

BlockedSignals::BlockedSignals(std::initializer_list<int> numbers) {
  for (const int number : numbers) sigaddset(&set_, number);
  pthread_sigmask(SIG_BLOCK, &set_, &previous_);
}

void BlockedSignals::restore() const { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

bool BlockedSignals::is_one_pending() const {
  sigset_t pending{};
  sigpending(&pending);
  sigandset(&pending, &pending, &set_);
  return sigisemptyset(&pending) == 0;
}

// A handler, unlike SIG_IGN, is not passed on to the programs that tally starts.
void withstand_repeats(int number) {
  if (number == SIGTERM || number == SIGHUP) std::signal(number, [](int) {});
}

}  // namespace tally
