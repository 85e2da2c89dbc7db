#include "symbols/lines/unoptimised_lines.h"

#include <algorithm>
#include <set>

#include "symbols/lines/decoded_steps.h"
#include "symbols/lines/first_parts.h"
#include "symbols/lines/position_repairs.h"

namespace tally {
namespace {

struct FunctionRowsOfUnit {
  const CodeSpan* span = nullptr;
  std::span<const LinePart> parts;
};

std::vector<FunctionRowsOfUnit> split_by_function(std::span<const LinePart> parts,
                                                  const FunctionMap& map) {
  std::vector<FunctionRowsOfUnit> functions;
  for (auto first = parts.begin(); first != parts.end();) {
    const CodeSpan* span = map.find(first->row->code.start);
    const auto end = std::find_if(first + 1, parts.end(), [&](const LinePart& part) {
      return span == nullptr || !span->code.contains(part.row->code.start);
    });
    if (span != nullptr) functions.push_back({span, {first, end}});
    first = end;
  }
  return functions;
}

// Unoptimised functions set up %rbp at once, except for thunks and the like. Clang's then hardly
// ever save another register, which tells them from optimised ones that keep a frame pointer.
bool seems_unoptimised(const std::vector<FunctionRowsOfUnit>& functions, const ElfFile& binary,
                       bool is_from_gcc) {
  constexpr std::string_view endbr64 = "\xf3\x0f\x1e\xfa";
  constexpr std::string_view frame_setup = "\x55\x48\x89\xe5";
  constexpr size_t most_rows_of_thunk = 3;
  size_t with_frame = 0;
  size_t saving_registers = 0;
  for (const FunctionRowsOfUnit& function : functions) {
    std::string_view code = binary.bytes_at(function.span->code.start);
    if (code.starts_with(endbr64)) code.remove_prefix(endbr64.size());
    if (!code.starts_with(frame_setup)) {
      if (function.parts.size() > most_rows_of_thunk) return false;
      continue;
    }
    ++with_frame;
    code.remove_prefix(frame_setup.size());
    if (code.starts_with('\x53') || code.starts_with('\x41')) ++saving_registers;
  }
  return binary.header().e_machine == EM_X86_64 && with_frame > 0 &&
         (is_from_gcc || saving_registers * 10 <= with_frame);
}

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

}  // namespace

bool count_unoptimised_lines(std::span<const LinePart> parts, const dwarf::UnitCode& unit,
                             const ElfFile& binary, const FunctionMap& map,
                             const InstructionCounts& counts, Profile& profile) {
  const std::vector<FunctionRowsOfUnit> rows = split_by_function(parts, map);
  if (marks_statements(unit) || !seems_unoptimised(rows, binary, unit.is_from_gcc)) return false;

  std::map<uint32_t, FileId> files;
  std::map<uint32_t, std::string> paths;
  for (const LinePart& part : parts) {
    if (files.emplace(part.row->file, part.file).second) {
      paths[part.row->file] = profile.files[part.file].path;
    }
  }
  std::vector<FunctionSteps> functions;
  std::vector<std::vector<uint64_t>> addresses;
  for (const FunctionRowsOfUnit& function : rows) {
    DecodedFunction decoded = decode_steps(binary, map, *function.span);
    place_steps(decoded, function.parts, unit.scopes);
    functions.push_back(std::move(decoded.function));
    addresses.push_back(std::move(decoded.addresses));
  }
  repair_positions(functions, paths, !unit.is_from_gcc);

  const auto chosen = first_parts(functions);
  for (size_t f = 0; f < functions.size(); ++f) {
    std::map<std::pair<FileId, uint32_t>, uint64_t> lines;
    for (const uint32_t index : chosen[f]) {
      const Step& step = functions[f].steps[index];
      const auto file = files.find(step.point.file);
      if (file == files.end()) continue;
      lines[{file->second, step.point.line}] +=
          step.kind == Step::Kind::mark_before_labels
              ? counts.falls_through(addresses[f][step.instruction - 1])
              : counts.at(addresses[f][step.instruction]);
    }
    for (const auto& [line, count] : lines) {
      profile.line_counts.push_back(
          {rows[f].parts.front().function, line.first, line.second, count});
    }
  }
  return true;
}

}  // namespace tally
