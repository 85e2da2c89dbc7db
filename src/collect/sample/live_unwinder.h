#pragma once

#include <cstdint>
#include <unordered_map>

#include "collect/sample/process_table.h"
#include "collect/sample/user_stack.h"

namespace tally {

// Unwinds a stopped or sleeping thread where nothing reports its mappings, and reads them again
// when they turn out to have changed.
class LiveUnwinder {
public:
  explicit LiveUnwinder(ProcessTable& processes) : processes_(processes) {}

  UserStack unwind(Task task, const unwind::Registers& registers);

private:
  bool is_outdated(Task task, const UserStack& stack);

  ProcessTable& processes_;
  std::unordered_map<pid_t, uint64_t> read_in_vain_at_;
};

}  // namespace tally
