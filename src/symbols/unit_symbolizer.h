#pragma once

#include <map>
#include <vector>

#include "profile/profile_builder.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/function_rows.h"
#include "symbols/line_counts.h"

namespace tally {

// Carries what one unit of debug information says into a profile.
class UnitSymbolizer {
public:
  UnitSymbolizer(ProfileBuilder& builder, FunctionRows& functions, dwarf::DebugInfo& debug_info,
                 uint64_t unit);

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
  SourceFunction source_function(dwarf::Reference declaration);
  FunctionId function_at(uint64_t address);
  Frame frame(uint32_t scope, FunctionId outermost);

  ProfileBuilder& builder_;
  FunctionRows& functions_;
  dwarf::DebugInfo& debug_info_;
  dwarf::UnitCode code_;

  std::vector<std::optional<FileId>> files_;
  std::vector<Frame> frames_;  // by scope
  std::map<std::pair<const void*, uint64_t>, FunctionId> inlined_functions_;

  // What the last address gave.
  const CodeSpan* span_ = nullptr;
  FunctionId function_;
  const dwarf::LineRow* row_ = nullptr;
  Position position_;
  PositionId position_id_;
};

}  // namespace tally
