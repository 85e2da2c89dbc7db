#include "symbols/lines/unoptimised_lines.h"

#include <algorithm>
#include <set>

#include "symbols/lines/decoded_steps.h"
#include "symbols/lines/first_parts.h"
#include "symbols/lines/position_repairs.h"

namespace tally {
namespace {

// Files are numbered as in the unit's line table.
void place_steps(DecodedFunction& decoded, std::span<const LinePart> parts,
                 const dwarf::Scopes& scopes) {
  const auto copy_of = [&](uint32_t scope) {
    return scope == dwarf::Scope::none || scopes[scope].caller == dwarf::Scope::none ? 0
                                                                                     : scope + 1;
  };
  std::set<uint32_t> entered;
  auto part = parts.begin();
  for (Step& step : decoded.function.steps) {
    const uint64_t address = decoded.addresses[step.instruction];
    while (part != parts.end() && part->row->code.end <= address) ++part;
    if (part != parts.end() && part->row->code.contains(address)) {
      step.point = {part->row->file, part->line, part->row->column};
    }
    uint32_t scope = scopes.innermost_at(address);
    step.inlined_copy = copy_of(scope);
    for (; copy_of(scope) != 0 && entered.insert(scope).second; scope = scopes[scope].caller) {
      const dwarf::Scope& call = scopes[scope];
      decoded.function.marks.push_back(
          {step.instruction, {call.call_file, call.call_line}, copy_of(call.caller)});
    }
  }
}

// How often the step ran. A mark before a label is passed only when the branch above is not taken.
uint64_t executions_of(const Step& step, std::span<const uint64_t> addresses,
                       const ModuleRun& run) {
  const bool is_before_labels = step.kind == Step::Kind::mark_before_labels;
  const uint64_t address = addresses[step.instruction - (is_before_labels ? 1 : 0)];
  if (!is_before_labels) {
    const auto found = run.instructions_in({address, address + 1});
    return found.empty() ? 0 : found.front().count;
  }
  uint64_t count = 0;
  for (const ModuleRun::Edge& edge : run.edges_from({address, address + 1})) {
    if (edge.falls_through) count += edge.count;
  }
  return count;
}

// Unoptimised functions set up a frame pointer at once, except for thunks and the like. Clang's
// then hardly ever save another register, which tells them from optimised ones that keep a frame
// pointer.
bool has_plain_frames(std::span<const SpanRows> spans, const ElfFile& binary, bool is_from_gcc) {
  using processor::Prologue;
  constexpr size_t most_rows_of_thunk = 3;
  size_t with_frame = 0;
  size_t saving_registers = 0;
  for (const SpanRows& function : spans) {
    const Prologue prologue = processor::prologue_of(binary.bytes_at(function.span->code.start));
    if (prologue == Prologue::frameless && function.parts.size() > most_rows_of_thunk) return false;
    with_frame += prologue != Prologue::frameless ? 1 : 0;
    saving_registers += prologue == Prologue::frame_and_saved_registers ? 1 : 0;
  }
  return with_frame > 0 && (is_from_gcc || saving_registers * 10 <= with_frame);
}

// Rust has no frame pointers. Unoptimised, it keeps every value on the stack, and so has about
// twice the share of moves to and from it that optimised code ever has.
bool lives_on_stack(std::span<const SpanRows> spans, ModuleRun& run) {
  constexpr size_t fewest = 50;
  constexpr size_t enough = 1000;
  size_t seen = 0;
  size_t on_stack = 0;
  for (auto function = spans.begin(); function != spans.end() && seen < enough; ++function) {
    const AddressRange code = function->span->code;
    const std::string_view bytes = run.binary.bytes_at(code.start);
    for (const auto& [address, count] : run.instructions_in(code)) {
      const std::string_view rest = bytes.substr(std::min(address - code.start, bytes.size()));
      on_stack += run.reader.read(rest, address).uses_stack_slot ? 1 : 0;
      ++seen;
    }
  }
  return seen >= fewest && on_stack * 100 > seen * 36;
}

}  // namespace

bool seems_unoptimised(const dwarf::UnitCode& unit, std::span<const SpanRows> spans,
                       ModuleRun& run) {
  return has_plain_frames(spans, run.binary, unit.is_from_gcc) ||
         (!unit.is_from_gcc && lives_on_stack(spans, run));
}

void count_unoptimised_lines(const dwarf::UnitCode& unit, std::span<const SpanRows> spans,
                             ModuleRun& run, Profile& profile, std::set<FileId>& missing_sources) {
  std::map<uint32_t, FileId> files;
  std::map<uint32_t, std::string> paths;
  std::vector<FunctionSteps> functions;
  std::vector<std::vector<uint64_t>> addresses;
  for (const SpanRows& rows : spans) {
    for (const LinePart& part : rows.parts) {
      if (files.emplace(part.row->file, part.file).second) {
        paths[part.row->file] = profile.files[part.file].path;
      }
    }
    DecodedFunction decoded = decode_steps(run, *rows.span);
    place_steps(decoded, rows.parts, unit.scopes);
    functions.push_back(std::move(decoded.function));
    addresses.push_back(std::move(decoded.addresses));
  }
  repair_positions(functions, paths, !unit.is_from_gcc);

  const auto chosen = first_parts(functions);
  for (size_t f = 0; f < functions.size(); ++f) {
    const LinePart& opening = spans[f].parts.front();
    std::map<std::pair<uint32_t, uint32_t>, LineCount> lines;
    for (const uint32_t index : chosen[f]) {
      const Step& step = functions[f].steps[index];
      const auto file = files.find(step.point.file);
      if (file == files.end()) continue;
      const LineCount unreached{opening.function, file->second, step.point.line};
      lines.try_emplace({step.point.file, step.point.line}, unreached).first->second.count +=
          executions_of(step, addresses[f], run);
    }
    if (functions[f].lacks_source && !run.instructions_in(spans[f].span->code).empty()) {
      for (const Step& step : functions[f].steps) {
        const auto line = lines.find({step.point.file, step.point.line});
        if (line == lines.end() || !may_need_repair(step)) continue;
        line->second.kind = CountKind::estimated;
        missing_sources.insert(opening.file);
      }
    }
    for (const auto& [place, line] : lines) profile.line_counts.push_back(line);
  }
}

}  // namespace tally
