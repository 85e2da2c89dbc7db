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
  bool is_bare = false;     // only the address was printed
  bool is_inlined = false;  // into the next frame
  std::string_view file;
  uint32_t line = 0;
  std::optional<uint64_t> offset;  // in the symbol

  bool is_in_kernel() const { return address >> 63 != 0; }
};
std::optional<PerfFrameLine> parse_perf_frame(std::string_view line);

// "  work.c:12", which follows its frame. Returns whether the line ends in a line number.
bool apply_perf_source_line(std::string_view line, PerfFrameLine& frame);

// Whether it is the line on which perf puts registers and the like after a call chain.
bool has_only_later_fields(std::string_view line);

// "prog 123/124 [001] 4567.890123: 250000 cpu-clock:u: ..."
struct PerfSampleLine {
  std::string_view command;
  bool has_ids = false;
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::optional<uint64_t> time;  // nanoseconds
  std::optional<uint64_t> period;
  std::string_view event;              // as printed, without its last colon; may be empty
  std::string_view rest;               // all that follows
  std::optional<PerfFrameLine> frame;  // of a sample without a call chain
  // Numbers that are not padded as perf pads them. Without a time, little else tells the digits in
  // a thread's name from its id, or its id from the period.
  unsigned misaligned = 0;
};
std::optional<PerfSampleLine> parse_perf_sample(std::string_view line);

// "cpu_core/cycles/P" or "cycles:ppp".
struct PerfEventName {
  explicit PerfEventName(std::string_view printed);

  std::string_view name;       // "cycles"
  std::string_view core_kind;  // "cpu_core"; empty unless the processor has several kinds
  std::string_view modifiers;  // "P"
};

}  // namespace tally
