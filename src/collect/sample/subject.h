#pragma once

#include <poll.h>
#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/file.h"
#include "base/signal_relay.h"
#include "collect/perf/perf_event.h"
#include "collect/perf/proc_files.h"
#include "collect/sample/sampler.h"

namespace tally {

// What is sampled, and for how long: until it ends, its time is up or, if tally did not start it,
// the user interrupts. Create it before any thread, since it blocks the signals that it waits for.
class Subject {
public:
  explicit Subject(const SampleOptions& options);

  // Starts the command if there is one, and the clock. `prepare` runs in the child before the exec.
  // Returns the process, or 0 for the whole system.
  pid_t start(const std::function<void()>& prepare = {});

  // Sleeps until `time` on the samples' clock, until one of `ready` is readable, or until a child
  // or tracee has news. Returns false once the time is up or the user has interrupted.
  bool wait_until(uint64_t time, std::vector<pollfd> ready = {});
  bool process_has_ended();

  // Call it in the thread that samples, once the command has started. The shortest time slice lets
  // it run as soon as it wakes, even on a busy CPU (from Linux 6.12).
  static void ask_for_prompt_wakeups();

  // The part of the process's CPU time since start() that it spent in the kernel.
  double kernel_share() const;

  // Waits for the command, which goes on when the time is up.
  ExitStatus finish() const;

private:
  class BlockedSignals {
  public:
    explicit BlockedSignals(bool with_interrupts);
    BlockedSignals(const BlockedSignals&) = delete;
    BlockedSignals& operator=(const BlockedSignals&) = delete;
    ~BlockedSignals() { restore(); }

    void restore() const;
    int descriptor() const { return pending_.get(); }
    // Takes the pending signals, and says whether one of them asks tally to stop.
    bool take_interrupt() const;

  private:
    sigset_t previous_{};
    Descriptor pending_;
  };

  const SampleOptions& options_;
  DescriptorAllowance descriptors_;
  BlockedSignals signals_;
  std::optional<SignalRelay> relay_;
  pid_t process_ = 0;
  std::atomic<uint64_t> deadline_ = UINT64_MAX;
  ProcessStatus first_status_;
  ProcessStatus last_status_;
};

}  // namespace tally
