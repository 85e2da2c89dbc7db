#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "collect/collected.h"

namespace tally {

struct SampleOptions {
  enum class Method : uint8_t { automatic, perf, ptrace };
  static constexpr uint64_t largest_stack_copy = 65528;  // the kernel's limit

  // One of these says what to sample. With `whole_system`, a command only sets how long.
  std::vector<std::string> command;
  uint64_t process = 0;
  bool whole_system = false;
  std::string cgroup;  // limits `whole_system`

  double duration = 0;  // seconds; 0 is until the program ends, or Ctrl-C
  uint64_t frequency = 999;
  std::string event;    // empty for the CPU clock
  uint64_t period = 0;  // events between samples, in place of `frequency`
  bool wall = false;
  bool kernel_stacks = false;
  bool all_lines = true;  // also those of system libraries that take long to read
  uint64_t stack_copy = largest_stack_copy;
  Method method = Method::automatic;
};

// Runs or watches the program, and samples it until the end.
Collected sample(const SampleOptions& options);

}  // namespace tally
