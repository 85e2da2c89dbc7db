#pragma once

#include <sys/types.h>

#include <optional>

#include "processor/thread_state.h"

namespace tally {

// A stop makes a long write, and a few kinds of read, return early with part of the bytes. Untraced
// they never do, and many programs rely on that. This has the thread make the call again for the
// rest, and then return the whole count.
class CutTransfer {
public:
  // Nothing unless the stopped thread is returning early from such a call.
  static std::optional<CutTransfer> find(pid_t thread, const processor::ThreadState& registers);

  // Resumes the thread, which next stops as it enters the call and as it leaves it.
  void start(int signal) const;
  // Resumes the thread from one of those two stops. Returns true after the second.
  bool advance(const processor::ThreadState& registers);
  // If anything else stops the thread first, this puts back the early return.
  void cancel() const;

private:
  CutTransfer(pid_t thread, const processor::ThreadState& registers)
      : thread_(thread), original_(registers) {}

  pid_t thread_;
  processor::ThreadState original_;
  bool has_entered_ = false;
};

}  // namespace tally
