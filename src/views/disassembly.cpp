#include "views/disassembly.h"

#include <algorithm>
#include <set>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "processor/instruction_set.h"
#include "views/instruction_text.h"

namespace tally {
namespace {

void add_values(std::vector<uint64_t>& sums, std::span<const uint64_t> values) {
  std::ranges::transform(sums, values, sums.begin(), std::plus());
}

}  // namespace

Disassembler::Disassembler(const Profile& profile, bool att_syntax)
    : profile_(profile),
      att_syntax_(att_syntax),
      arcs_(call_arcs(profile)),
      branches_(branches_of(profile)),
      self_rows_(profile.functions.size()),
      arc_rows_(profile.functions.size()) {
  for (uint32_t row = 0; row < profile.self_costs.size(); ++row) {
    const Location& location = profile.locations[profile.self_costs.key(row).location];
    if (location.address != 0) self_rows_[location.function.index].push_back(row);
  }
  for (uint32_t row = 0; row < arcs_.size(); ++row) {
    const LocationId site = arcs_.key(row).site;
    if (site && profile.locations[site].address != 0)
      arc_rows_[function_at(profile, site).index].push_back(row);
  }
}

Disassembler::Code Disassembler::code_at(ModuleId module, uint64_t address) {
  if (!module) return {};
  const Module& row = profile_.modules[module];
  const auto after = std::ranges::upper_bound(row.code, address, {}, &CodeRange::address);
  if (after != row.code.begin() && address - after[-1].address < after[-1].bytes.size()) {
    return {row.machine, std::string_view(after[-1].bytes).substr(address - after[-1].address)};
  }
  const auto [entry, is_new] = binaries_.try_emplace(module);
  std::optional<ElfFile>& binary = entry->second;
  if (is_new) binary = ElfFile::try_open(row.path);
  const auto* instructions =
      binary ? processor::instruction_set(binary->header().e_machine) : nullptr;
  if (instructions == nullptr) return {};
  // A file of another tool has no build id to check, and a profile with code of its own needs none.
  const bool is_same = row.build_id.empty() ? row.code.empty() : binary->build_id() == row.build_id;
  return is_same ? Code{instructions->machine, binary->bytes_at(address)} : Code();
}

ListedInstruction Disassembler::decode(ModuleId module, uint64_t address) {
  const auto [machine, bytes] = code_at(module, address);
  const std::vector<uint64_t> zeros(profile_.events.size());
  if (bytes.empty()) return {address, 0, "(code not at hand)", {}, zeros, zeros};
  auto printed = instruction_text(machine, bytes, address, att_syntax_);
  if (!printed) return {address, 0, "(bad)", {}, zeros, zeros};
  return {address, printed->size, std::move(printed->text), {}, zeros, zeros, {}, printed->target};
}

// Decodes straight through the function, and starts afresh wherever an instruction is known to be.
std::vector<ListedInstruction> Disassembler::decode_function(FunctionId function) {
  const Function& row = profile_.functions[function];
  std::set<uint64_t> starts;
  for (const uint32_t cost : self_rows_[function.index]) {
    starts.insert(profile_.locations[profile_.self_costs.key(cost).location].address);
  }
  const std::set<uint64_t> costly = starts;
  if (row.size != 0) starts.insert(row.address);

  std::vector<ListedInstruction> instructions;
  for (auto start = starts.begin(); start != starts.end();) {
    uint64_t address = *start++;
    do {
      ListedInstruction instruction = decode(row.module, address);
      const uint32_t size = instruction.size;
      if (size != 0 || costly.contains(address)) instructions.push_back(std::move(instruction));
      if (size == 0) break;
      address += size;
    } while (address - row.address < row.size && (start == starts.end() || address < *start));
  }
  return instructions;
}

std::vector<ListedInstruction> Disassembler::list(FunctionId function) {
  if (self_rows_[function.index].empty() && arc_rows_[function.index].empty()) return {};
  std::vector<ListedInstruction> instructions = decode_function(function);
  // A caller's frame is an address inside the call.
  const auto holding = [&](LocationId location) -> ListedInstruction* {
    const uint64_t address = profile_.locations[location].address;
    const auto after =
        std::ranges::upper_bound(instructions, address, {}, &ListedInstruction::address);
    if (after == instructions.begin() ||
        address - after[-1].address >= std::max(after[-1].size, 1U))
      return nullptr;
    if (!after[-1].location) after[-1].location = location;
    return &after[-1];
  };
  for (const uint32_t row : self_rows_[function.index]) {
    ListedInstruction* instruction = holding(profile_.self_costs.key(row).location);
    add_values(instruction->self, profile_.self_costs.values(row));
    add_values(instruction->inclusive, profile_.self_costs.values(row));
  }
  for (const uint32_t row : arc_rows_[function.index]) {
    const Arc& arc = arcs_.key(row);
    if (ListedInstruction* instruction = holding(arc.site)) {
      add_values(instruction->inclusive, arcs_.values(row));
      instruction->calls.push_back({function_at(profile_, arc.callee), arc.calls});
    }
  }
  const auto function_of = [&](const Branch& branch) { return function_at(profile_, branch.from); };
  for (auto branch = std::ranges::lower_bound(branches_, function, {}, function_of);
       branch != branches_.end() && function_of(*branch) == function; ++branch) {
    if (ListedInstruction* instruction = holding(branch->from)) instruction->branch = &*branch;
  }
  return instructions;
}

}  // namespace tally
