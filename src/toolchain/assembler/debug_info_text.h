#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "symbols/lines/steps.h"
#include "toolchain/assembler/directives.h"

namespace tally {

// Code between two labels that belongs to an inlined call.
struct InlinedRange {
  uint32_t call = 0;  // from 1
  std::string_view start;
  std::string_view end;
  SourcePoint site;  // of the call; only in its first range
};

// Reads DWARF 4 before it is assembled, where each attribute is one data directive. It is needed
// because always_inline functions are inlined even at -O0, and each copy of a line must count.
class DebugInfoText {
public:
  void add_label(std::string_view section, std::string_view label);
  void add_data(std::string_view section, const Statement& directive);

  // The path of the file that was compiled, as the compiler was given it.
  std::string unit_name() const;
  // Outer calls come before those nested in them.
  std::vector<InlinedRange> inlined_ranges() const;

private:
  void add_range_list(uint32_t call, std::string_view reference,
                      std::vector<InlinedRange>& ranges) const;

  std::vector<Statement> abbreviations_;
  std::vector<Statement> entries_;
  std::vector<std::pair<std::string_view, std::string_view>> strings_;  // label and operands
  std::vector<Statement> range_bounds_;
  std::unordered_map<std::string_view, size_t> range_lists_;  // indexes into range_bounds_
};

}  // namespace tally
