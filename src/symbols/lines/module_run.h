#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "processor/operations.h"
#include "symbols/line_counts.h"

namespace tally {

// A module's code, and how often its instructions and jumps ran.
class ModuleRun {
public:
  struct Instruction {
    uint64_t address = 0;
    uint64_t count = 0;
  };
  // A way out of a jump or branch.
  struct Edge {
    uint64_t address = 0;
    uint64_t target = 0;
    uint64_t count = 0;
    bool falls_through = false;
  };

  ModuleRun(const Profile& profile, ModuleId module, size_t event, const ElfFile& file,
            const FunctionMap& functions);

  // Those that ran, in the order of their addresses.
  std::span<const Instruction> instructions_in(AddressRange code) const;
  std::span<const Edge> edges_from(AddressRange code) const;

  const ElfFile& binary;
  const FunctionMap& map;
  processor::OperationReader reader;

private:
  std::vector<Instruction> instructions_;
  std::vector<Edge> edges_;
};

// A stretch of one function's code, and its rows of the line table.
struct SpanRows {
  const CodeSpan* span = nullptr;
  std::span<const LinePart> parts;
};

std::vector<SpanRows> split_into_spans(std::span<const LinePart> parts, const FunctionMap& map);

}  // namespace tally
