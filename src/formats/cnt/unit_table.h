#pragma once

// The table that -ql adds to each object file: which counter stands for which line.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/reader.h"
#include "profile/code.h"

namespace tally {

// A line may be listed several times; its counters add up.
struct CountedLine {
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t counter = 0;
  bool operator==(const CountedLine&) const = default;
};

struct CountedFunction {
  std::string symbol;
  uint32_t file = 0;
  uint32_t line = 0;
  uint32_t entry_counter = 0;
  std::vector<CountedLine> lines;
  bool operator==(const CountedFunction&) const = default;
};

struct UnitTable {
  std::vector<SourceFile> files;
  std::vector<CountedFunction> functions;
  uint32_t counters = 0;
  bool operator==(const UnitTable&) const = default;
};

// With its cnt::UnitHeader, whose counters_offset is left 0.
std::string encode_unit_table(const UnitTable& table);
// Checks every index.
UnitTable decode_unit_table(Reader& reader);

// A hash of what the counters of all these tables stand for. It stays the same after a rebuild in
// another folder, or an edit that moves no code to another line.
uint64_t layout_of_tables(std::string_view name, std::string_view tables);

}  // namespace tally
