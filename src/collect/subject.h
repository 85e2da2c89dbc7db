#pragma once

#include <poll.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/child.h"
#include "base/file.h"
#include "base/signals.h"
#include "collect/perf/perf_event.h"

namespace tally {

// What is watched, and for how long: until the command or the process ends, the time is up or, if
// there is no command, the user interrupts. Create it before any thread, since it blocks the
// signals that it waits for.
class Subject {
public:
  // Any of them may be empty or zero. The duration is in nanoseconds.
  Subject(std::vector<std::string> command, pid_t process, uint64_t duration);

  // Starts the command if there is one, and the clock. `prepare` runs in the child before the exec.
  // Returns the process, or else the command's, or else 0.
  pid_t start(const std::function<void()>& prepare = {});

  // Sleeps until `time` on the monotonic clock at the latest. It wakes when one of `ready` is
  // readable, or a child or tracee has news. Returns false once the time is up or the user has
  // interrupted.
  bool wait_until(uint64_t time, std::vector<pollfd> ready = {});
  bool has_ended() const;

  // Waits for the command, which goes on when the time is up.
  std::optional<ExitStatus> finish() const;

private:
  void take_signals();

  std::vector<std::string> command_;
  pid_t process_;
  uint64_t duration_;
  DescriptorAllowance descriptors_;
  BlockedSignals signals_;
  Descriptor pending_signals_;
  Descriptor end_of_process_;
  std::optional<Child> child_;
  std::atomic<uint64_t> deadline_ = UINT64_MAX;
};

}  // namespace tally
