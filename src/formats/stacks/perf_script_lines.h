#pragma once

// The kinds of line that `perf script` prints. Which fields they have depends on its -F.

#include <cstdint>
#include <optional>
#include <string_view>

namespace tally {

// "55d0c2a01139 work+0x19 (/usr/bin/prog)"
struct PerfFrameLine {
  uint64_t address = 0;
  std::string_view symbol;  // empty if unknown
  std::string_view module;  // empty if unknown
  bool is_inlined = false;  // into the next frame
  std::string_view file;
  uint32_t line = 0;
};
std::optional<PerfFrameLine> parse_perf_frame(std::string_view line);

// "  work.c:12", which follows its frame.
void apply_perf_source_line(std::string_view line, PerfFrameLine& frame);

// "prog 123/124 [001] 4567.890123: 250000 cpu-clock:u: ..."
struct PerfSampleLine {
  std::string_view command;
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::optional<uint64_t> time;  // nanoseconds
  std::optional<uint64_t> period;
  std::string_view event;  // without modifiers; empty if not given
  std::string_view rest;   // a frame where there are no call chains, or a tracepoint's fields
};
std::optional<PerfSampleLine> parse_perf_sample(std::string_view line);

}  // namespace tally
