#include "symbols/line_counts.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/text.h"
#include "symbols/lines/module_run.h"
#include "symbols/lines/optimised_lines.h"
#include "symbols/lines/unoptimised_lines.h"

namespace tally {
namespace {

bool is_lambda(const Function& function) {
  const std::string& name = function.name;
  return name.find("{lambda") != std::string::npos || name.find("::$_") != std::string::npos;
}

bool is_assembly(std::string_view path) {
  return path.ends_with(".S") || path.ends_with(".s") || path.ends_with(".asm");
}

// Nothing has moved there, so a line counts its first instruction.
void count_assembly_lines(const SpanRows& rows, const ModuleRun& run,
                          std::vector<LineCount>& lines) {
  std::vector<LineCount> own;
  auto ran = run.instructions_in(rows.span->code);
  for (const LinePart& part : rows.parts) {
    const uint64_t address = part.row->code.start;
    while (!ran.empty() && ran.front().address < address) ran = ran.subspan(1);
    own.push_back({part.function, part.file, part.line,
                   !ran.empty() && ran.front().address == address ? ran.front().count : 0});
  }
  const auto place_of = [](const LineCount& row) { return std::pair(row.file, row.line); };
  if (!std::ranges::is_sorted(own, {}, place_of)) std::ranges::stable_sort(own, {}, place_of);
  std::ranges::unique_copy(own, std::back_inserter(lines), {}, place_of);
}

// A clone, such as f.constprop.0, has the origin of f.
std::pair<FileId, std::string_view> origin_of(const Function& function) {
  return {function.file, std::string_view(function.symbol).substr(0, function.symbol.find('.'))};
}

// Other symbols with a suffix hold only a piece of their function.
bool is_whole_copy(const Function& function) {
  const auto has = [&](const char* text) {
    return function.symbol.find(text) != std::string::npos;
  };
  return !function.symbol.empty() && !has(".part.") &&
         (!has(".") || has(".constprop.") || has(".isra.") || has(".specialized."));
}

}  // namespace

LineCounter::LineCounter(Profile& profile, ModuleId module, const ElfFile& binary,
                         const FunctionMap& map)
    : profile_(profile), module_(module), first_row_(profile.line_counts.size()) {
  const std::optional<size_t> event = profile.find_event("instructions");
  if (!event || profile.events[*event].kind != Accuracy::exact) return;
  if (binary.header().e_machine != EM_X86_64) return;  // see processor/operations.h
  run_ = std::make_unique<ModuleRun>(profile, module, *event, binary, map);
  for (const LineCount& line : profile.line_counts) {
    if (line.function && profile.functions[line.function].module == module) {
      counted_before_.insert(line.function);
    }
  }
}

LineCounter::~LineCounter() = default;

void LineCounter::count_unit(const dwarf::UnitCode& unit, const std::vector<LinePart>& parts) {
  const auto is_counted = [&](const auto& part) { return counted_before_.contains(part.function); };
  if (!counted_before_.empty() && std::ranges::any_of(parts, is_counted)) return;
  const std::vector<SpanRows> spans = split_into_spans(parts, run_->map);
  if (spans.empty()) return;
  const bool has_marks = marks_statements(unit);
  const auto is_in_assembly = [&](const SpanRows& rows) {
    return is_assembly(profile_.files[rows.parts.front().file].path);
  };
  if (!has_marks && std::ranges::any_of(spans, is_in_assembly)) {
    for (const SpanRows& rows : spans) count_assembly_lines(rows, *run_, profile_.line_counts);
  } else if (!has_marks && seems_unoptimised(unit, spans, *run_)) {
    count_unoptimised_lines(unit, spans, *run_, profile_, missing_sources_);
  } else {
    for (const SpanRows& rows : spans) optimised_.push_back(rows.parts.front().function);
    if (has_marks) {
      for (const SpanRows& rows : spans) marked_.insert(rows.parts.front().function);
    }
    count_optimised_lines(unit, has_marks, spans, *run_, profile_);
  }
}

void LineCounter::finish() {
  drop_lambda_entries();
  doubt_lines_lost_in_copies();
  note_missing_sources();
}

// Where a lambda starts on a line of the function around it, that line counts for the latter alone.
void LineCounter::drop_lambda_entries() {
  const auto first = profile_.line_counts.begin() + static_cast<ptrdiff_t>(first_row_);
  const auto end = profile_.line_counts.end();
  const auto is_lambda_entry = [&](const LineCount& row) {
    const Function& function = profile_.functions[row.function];
    return function.line == row.line && function.file == row.file && is_lambda(function);
  };
  std::map<std::pair<FileId, uint32_t>, bool> is_shared;
  for (auto row = first; row != end; ++row) {
    if (is_lambda_entry(*row)) is_shared[{row->file, row->line}] = false;
  }
  if (is_shared.empty()) return;
  for (auto row = first; row != end; ++row) {
    const auto found = is_shared.find({row->file, row->line});
    if (found != is_shared.end() && !is_lambda_entry(*row)) found->second = true;
  }
  const auto is_dropped = [&](const LineCount& row) {
    return is_lambda_entry(row) && is_shared[{row.file, row.line}];
  };
  profile_.line_counts.erase(std::remove_if(first, end, is_dropped), end);
}

bool LineCounter::has_run(const Function& function) const {
  return function.size == 0 ||
         !run_->instructions_in({function.address, function.address + 1}).empty();
}

// For each function, whether it is optimised and also ran inlined, or as a clone.
std::vector<bool> LineCounter::functions_with_other_copies() const {
  std::map<std::pair<FileId, std::string_view>, size_t> copies;
  std::vector<bool> is_inlined(profile_.functions.size());
  for (const Position& position : profile_.positions) {
    if (position.inlined_at) is_inlined[position.function.index] = true;
  }
  for (const Function& function : profile_.functions) {
    if (function.module != module_ || !is_whole_copy(function)) continue;
    const bool ran_inlined = is_inlined[profile_.functions.id_of(function).index];
    const size_t ran = (ran_inlined ? 1 : 0) + (function.size != 0 && has_run(function) ? 1 : 0);
    if (ran > 0) copies[origin_of(function)] += ran;
  }
  std::vector<bool> has_others(profile_.functions.size());
  for (const FunctionId id : optimised_) {
    const Function& function = profile_.functions[id];
    const auto found = copies.find(origin_of(function));
    has_others[id.index] = is_whole_copy(function) && found != copies.end() &&
                           found->second > (has_run(function) ? 1 : 0);
  }
  return has_others;
}

// If a function's other copies have no code for one of its lines, then the line ran more often than
// its count says, and 0 does not mean that it never ran. GCC's marks nearly always survive in
// copies.
void LineCounter::doubt_lines_lost_in_copies() {
  if (optimised_.empty()) return;
  const std::vector<bool> has_other_copies = functions_with_other_copies();
  const std::span rows = std::span(profile_.line_counts).subspan(first_row_);
  const auto key_of = [](const LineCount& row) {
    return uint64_t{row.file.index} << 32 | row.line;
  };
  std::unordered_map<uint64_t, size_t> running_functions;  // that have the line
  for (const LineCount& row : rows) {
    if (has_other_copies[row.function.index]) running_functions[key_of(row)];
  }
  if (running_functions.empty()) return;
  for (const LineCount& row : rows) {
    const auto line = running_functions.find(key_of(row));
    if (line != running_functions.end() && has_run(profile_.functions[row.function]))
      ++line->second;
  }
  for (LineCount& row : rows) {
    if (!has_other_copies[row.function.index]) continue;
    const size_t functions = running_functions[key_of(row)];
    if (functions == 0) row.line = 0;
    if (functions == 1 && row.count > 0 && !marked_.contains(row.function))
      row.kind = std::max(row.kind, CountKind::estimated);
  }
  std::erase_if(profile_.line_counts, [](const LineCount& row) { return row.line == 0; });
}

void LineCounter::note_missing_sources() {
  if (missing_sources_.empty() || profile_.runs.empty()) return;
  const size_t others = missing_sources_.size() - 1;
  const std::string note = fmt::format(
      "the source of {}{} was missing or had changed since the build, so some lines in conditions, "
      "jumps and handlers have an estimated count, or none",
      profile_.files[*missing_sources_.begin()].path,
      others > 0 ? fmt::format(" and {} more", others) : "");
  std::vector<std::string>& notes = profile_.runs.begin()->notes;
  if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
}

}  // namespace tally
