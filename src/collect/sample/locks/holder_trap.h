#pragma once

#include <cstdint>
#include <optional>

#include "collect/perf/ring_buffer.h"
#include "collect/sample/process_table.h"
#include "collect/sample/user_stack.h"

namespace tally {

// Gets one stack of a running thread while it holds a mutex, without stopping it. An ordinary
// sample will not do, as nothing says whether the mutex was held just then. So a timer that is
// about to go off races a watchpoint on the mutex's owner field, and whichever is first counts.
class HolderTrap {
public:
  struct Catch {
    UserStack stack;
    bool is_at_lock_call = false;  // the watchpoint was first
  };

  // Nothing if the thread no longer holds the mutex, or there is no watchpoint to be had.
  static std::optional<HolderTrap> set(Task holder, uint64_t mutex, bool may_sample_kernel);

  std::optional<Catch> check(const AddressSpace& space);

private:
  HolderTrap(RingBuffer buffer, PerfEvent timer)
      : buffer_(std::move(buffer)), timer_(std::move(timer)) {}

  RingBuffer buffer_;  // it owns the watchpoint
  PerfEvent timer_;
};

}  // namespace tally
