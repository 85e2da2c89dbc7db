#pragma once

#include <csignal>
#include <optional>

#include "base/process.h"
#include "collect/count/shared_session.h"

namespace tally {

// Rings the session's doorbell whenever our child stops or ends. Create it after the SignalRelay.
class ProgramWatch {
public:
  explicit ProgramWatch(const SharedSession& session);
  ProgramWatch(const ProgramWatch&) = delete;
  ProgramWatch& operator=(const ProgramWatch&) = delete;
  ~ProgramWatch();

  // Nothing while the program runs. If it has stopped at a terminal, tally stops too, so that the
  // shell takes over, and both go on together. Ctrl-Z stops tally only in this way, since the
  // program may still be reading the terminal, or may handle it.
  std::optional<ExitStatus> poll(pid_t program);

private:
  struct sigaction previous_stop_action_ {};
};

// True for a zombie too.
bool has_process_ended(uint32_t pid);

}  // namespace tally
