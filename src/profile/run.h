#pragma once

// The part of a profile that says what ran, and how it was measured.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/ids.h"

namespace tally {

using RunId = Id<struct Run>;
using ProcessId = Id<struct Process>;
using ThreadId = Id<struct Thread>;

// How far a number can be trusted.
enum class Accuracy : uint8_t { exact, sampled, simulated, estimated };
std::string_view name_of(Accuracy accuracy);

struct Event {
  std::string name;            // snake case: "instructions", "cpu_time"
  std::string unit = "count";  // or "nanoseconds", "bytes"
  Accuracy kind = Accuracy::exact;
  bool inclusive_is_estimated = false;  // propagated along arcs, or recursion counted repeatedly
  bool operator==(const Event&) const = default;
};

struct Run {
  std::string collector;  // "count", "sim", "sample", or the format that it was imported from
  std::string tool_version;
  std::vector<std::string> command;
  std::string working_directory;
  std::string cpu;
  uint64_t start_time = 0;  // nanoseconds since the epoch
  uint64_t wall_time = 0;   // nanoseconds
  std::optional<int32_t> exit_code;
  std::optional<int32_t> exit_signal;
  std::optional<uint32_t> rank;                 // under MPI or Slurm
  std::map<std::string, std::string> settings;  // runs compare only if these are equal
  std::vector<std::string> notes;  // shown with every view: what was dropped, cut or unavailable
  bool operator==(const Run&) const = default;
};

// One program in one process: an exec starts another row with the same pid.
struct Process {
  RunId run;
  uint32_t pid = 0;
  uint32_t parent_pid = 0;
  std::vector<std::string> command;
  bool operator==(const Process&) const = default;
};

struct Thread {
  ProcessId process;
  uint32_t tid = 0;  // 0 for a row that sums several threads
  std::string name;
  bool operator==(const Thread&) const = default;
};

}  // namespace tally
