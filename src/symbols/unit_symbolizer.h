#pragma once

#include <unordered_map>
#include <vector>

#include "profile/profile_builder.h"
#include "symbols/dwarf/unit_code.h"
#include "symbols/function_rows.h"
#include "symbols/line_counts.h"

namespace tally {

// Carries what one unit of debug information says into a profile.
class UnitSymbolizer {
public:
  UnitSymbolizer(ProfileBuilder& builder, FunctionRows& functions, dwarf::UnitCode code);

  const dwarf::UnitCode& code() const { return code_; }

  // Quickest when addresses come in rising order.
  void symbolize(Location& location);

  // The rows of the line table that lie in `owned` code.
  std::vector<LinePart> line_parts(const std::vector<dwarf::UnitRange>& owned, uint64_t unit);

private:
  // The function whose code a scope is, and where it was inlined.
  struct Frame {
    FunctionId function;
    PositionId inlined_at;
  };

  FileId file(uint32_t number);
  FileId file(const std::string& path);
  SourceFunction source_function(uint64_t declaration);
  FunctionId function_at(uint64_t address);
  Frame frame(uint32_t scope, FunctionId outermost);

  ProfileBuilder& builder_;
  FunctionRows& functions_;
  dwarf::UnitCode code_;

  std::vector<std::optional<FileId>> files_;
  std::vector<Frame> frames_;                                   // by scope
  std::unordered_map<uint64_t, FunctionId> inlined_functions_;  // by declaration

  // What the last address gave.
  const CodeSpan* span_ = nullptr;
  FunctionId function_;
  const dwarf::LineRow* row_ = nullptr;
  Position position_;
  PositionId position_id_;
};

}  // namespace tally
