#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "profile/profile.h"
#include "symbols/function_map.h"

namespace tally {

// What debug information adds to a function.
struct SourceFunction {
  std::string name;
  std::string symbol;
  FileId file;
  uint32_t line = 0;
  bool name_beats_symbol = false;
};

// The rows of Profile::functions for one module, each made when it is first needed.
class FunctionRows {
public:
  FunctionRows(Profile& profile, ModuleId module, const FunctionMap& map);

  const FunctionMap& map() const { return map_; }

  // The span that holds the entry of the function around `address`. In code that the map does not
  // know, functions start where calls went.
  CodeSpan function_around(uint64_t address);

  // The row of such a span; none if it has not been made.
  FunctionId find(const CodeSpan& function) const;
  FunctionId add(CodeSpan function, const SourceFunction& source = {});

  // A function that was inlined shares its row with its own code, if it has any.
  FunctionId add_inlined(const SourceFunction& source);

private:
  CodeSpan function_in_gap(uint64_t address);
  std::string name_of(const CodeSpan& function, const SourceFunction& source) const;

  Profile& profile_;
  ModuleId module_;
  std::string module_name_;
  const FunctionMap& map_;
  std::optional<std::vector<uint64_t>> call_targets_;
  std::unordered_map<uint64_t, FunctionId> by_entry_;
  std::map<std::tuple<FileId, uint32_t, std::string>, FunctionId> by_declaration_;
};

}  // namespace tally
