#include "symbols/unit_symbolizer.h"

#include "symbols/demangle.h"
#include "symbols/ranges.h"
#include "symbols/source_files.h"

namespace tally {

using dwarf::Scope;

UnitSymbolizer::UnitSymbolizer(ProfileBuilder& builder, FunctionRows& functions,
                               dwarf::UnitCode code)
    : builder_(builder),
      functions_(functions),
      code_(std::move(code)),
      files_(code_.file_count),
      frames_(code_.scopes.size()) {}

FileId UnitSymbolizer::file(const std::string& path) {
  if (path.empty()) return {};
  Table<SourceFile>& files = builder_.profile().files;
  const uint32_t known = files.size();
  const FileId id = builder_.file(path);
  if (id.index >= known) files[id].hash = hash_source_file(path);
  return id;
}

FileId UnitSymbolizer::file(uint32_t number) {
  if (number >= files_.size()) return {};
  std::optional<FileId>& id = files_[number];
  if (!id) id = file(code_.path(number));
  return *id;
}

SourceFunction UnitSymbolizer::source_function(uint64_t declaration) {
  const dwarf::Declaration source = code_.declaration(declaration);
  const std::string& linkage = source.linkage_name;
  const bool is_mangled = linkage.starts_with("_Z") || linkage.starts_with("_R") ||
                          (code_.is_fortran && demangle(linkage) != linkage);
  const std::string name = source.qualifiers + source.name;
  const bool has_templates = name.find('<') != std::string::npos;
  return {.name = is_mangled      ? short_name(linkage)
                  : has_templates ? shorten(name)
                                  : name,
          .symbol = linkage.empty() ? source.name : linkage,
          .file = file(source.path),
          .line = source.line,
          .name_beats_symbol = code_.is_fortran && !is_mangled};
}

FunctionId UnitSymbolizer::function_at(uint64_t address) {
  if (span_ != nullptr && span_->code.contains(address)) return function_;
  const CodeSpan function = functions_.function_around(address);
  FunctionId id = functions_.find(function);
  if (!id) {
    const uint32_t scope = code_.scopes.outermost_at(function.entry);
    SourceFunction source;
    if (scope != Scope::none) source = source_function(code_.scopes[scope].declaration);
    const dwarf::LineRow* row = row_holding(code_.rows, function.entry);
    if (!source.file && row != nullptr) {
      source.file = file(row->file);
      source.line = row->line;
    }
    id = functions_.add(function, source);
  }
  span_ = functions_.map().find(address);
  return function_ = id;
}

UnitSymbolizer::Frame UnitSymbolizer::frame(uint32_t scope, FunctionId outermost) {
  if (scope == Scope::none || code_.scopes[scope].caller == Scope::none) return {outermost, {}};
  if (frames_[scope].function) return frames_[scope];
  const Scope& call = code_.scopes[scope];
  const Frame caller = frame(call.caller, outermost);
  FunctionId& inlined = inlined_functions_[call.declaration];
  if (!inlined) inlined = functions_.add_inlined(source_function(call.declaration));
  return frames_[scope] = {inlined,
                           builder_.position({caller.function, file(call.call_file), call.call_line,
                                              call.discriminator, caller.inlined_at})};
}

void UnitSymbolizer::symbolize(Location& location) {
  const uint64_t address = location.address;
  location.function = function_at(address);
  if (row_ == nullptr || !row_->code.contains(address)) row_ = row_holding(code_.rows, address);
  if (row_ == nullptr) return;
  const Frame innermost = frame(code_.scopes.innermost_at(address), location.function);
  const Position position{innermost.function, file(row_->file), row_->line, row_->discriminator,
                          innermost.inlined_at};
  if (position != position_) position_id_ = builder_.position(position_ = position);
  location.position = position_id_;
}

std::vector<LinePart> UnitSymbolizer::line_parts(const std::vector<dwarf::UnitRange>& owned,
                                                 uint64_t unit) {
  std::vector<LinePart> parts;
  parts.reserve(code_.rows.size());
  const dwarf::UnitRange* range = nullptr;
  for (const dwarf::LineRow& row : code_.rows) {
    const uint64_t address = row.code.start;
    if (range == nullptr || !range->code.contains(address)) range = row_holding(owned, address);
    if (range == nullptr || range->unit != unit || row.line == 0 || !file(row.file)) continue;
    // Rows outside every function are padding.
    const bool is_in_last_span = span_ != nullptr && span_->code.contains(address);
    if (!is_in_last_span && functions_.map().find(address) == nullptr) continue;
    const FunctionId function = function_at(address);
    parts.push_back({function, file(row.file), row.line, &row});
  }
  return parts;
}

}  // namespace tally
