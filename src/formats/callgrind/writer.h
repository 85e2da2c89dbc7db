#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/sink.h"
#include "profile/profile.h"

namespace tally {

struct CallgrindOptions {
  std::vector<size_t> events;  // in the order to write them; empty for all
  // "Trigger: Program termination", "I1 cache: 32768 B, 64 B, 8-way associative".
  std::vector<std::string> descriptions;
  // By default those of the first run and process.
  std::optional<std::string> command;
  std::optional<uint32_t> pid;

  // The rest is not for Cachegrind's format.
  bool dump_instr = true;
  bool dump_line = true;
  bool collect_jumps = true;
  bool compress_strings = true;
  bool compress_positions = true;
  uint32_t part = 1;
  bool continues_file = false;     // a further part, to be appended to a file that has its header
  std::optional<uint32_t> thread;  // only labels the part; keep_threads picks the costs
  uint32_t separate_callers = 0;   // needs stacks
};

// One part, summed over threads. A call that was not counted is written as one call, because
// callgrind_annotate takes the cost of "calls=0" for self cost.
void write_callgrind(const Profile& profile, const CallgrindOptions& options, const ByteSink& out);
void write_cachegrind(const Profile& profile, const CallgrindOptions& options, const ByteSink& out);

inline std::string write_callgrind(const Profile& profile, const CallgrindOptions& options = {}) {
  return collect_bytes([&](const ByteSink& out) { write_callgrind(profile, options, out); });
}
inline std::string write_cachegrind(const Profile& profile, const CallgrindOptions& options = {}) {
  return collect_bytes([&](const ByteSink& out) { write_cachegrind(profile, options, out); });
}

}  // namespace tally
