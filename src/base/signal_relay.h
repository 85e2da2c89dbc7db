#pragma once

#include <sys/types.h>

#include <csignal>

namespace tally {

// Keeps tally alive, to save the profile, through the signals that are meant for the program.
// Those from the terminal reach the program by themselves; those sent to tally are passed on.
// Create one before starting the program. Only one may exist at a time.
class SignalRelay {
public:
  SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;
  ~SignalRelay();

  // Puts back the dispositions and mask that tally started with. Call it in the child.
  void restore() const;
  void pass_to(pid_t program) const;

private:
  struct sigaction previous_[NSIG] = {};
  sigset_t previous_mask_{};
};

}  // namespace tally
