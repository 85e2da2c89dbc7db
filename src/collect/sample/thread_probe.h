#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

#include "base/file.h"
#include "collect/sample/locks/futex.h"
#include "collect/sample/process_table.h"
#include "unwind/registers.h"

namespace tally {

// The scheduler's account of a thread, in nanoseconds. It lags while the thread is on a CPU.
struct SchedulerTimes {
  uint64_t running = 0;
  uint64_t waiting_for_cpu = 0;
  uint64_t turns = 0;  // how often it was put on a CPU
  bool operator==(const SchedulerTimes&) const = default;
};

// Looks at one thread through /proc, which neither stops nor wakes it.
class ThreadProbe {
public:
  struct Look {
    bool is_runnable = false;
    std::optional<unwind::Registers> asleep_at;  // only some of the registers
    std::optional<FutexWait> futex;
  };

  explicit ThreadProbe(Task task);

  Task task() const { return task_; }
  bool is_hidden() const { return is_hidden_; }
  std::optional<SchedulerTimes> times() const;
  Look look();

private:
  Task task_;
  Descriptor times_;
  Descriptor system_call_;
  bool is_hidden_ = false;
};

}  // namespace tally
