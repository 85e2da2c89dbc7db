#include "symbols/lines/decoded_steps.h"

#include <algorithm>
#include <cstring>

#include "x86/decoder.h"

namespace tally {
namespace {

Step::Flow step_flow(x86::Flow flow) {
  switch (flow) {
    case x86::Flow::next:
      return Step::Flow::next;
    case x86::Flow::jump:
      return Step::Flow::jump;
    case x86::Flow::branch:
    case x86::Flow::counted_branch:
      return Step::Flow::branch;
    case x86::Flow::indirect_jump:
      return Step::Flow::indirect_jump;
    case x86::Flow::ret:
      return Step::Flow::ret;
    default:
      return Step::Flow::call;
  }
}

Step::Kind step_kind(const x86::PlacedInstruction& instruction) {
  constexpr uint8_t parity_condition = 0xa;
  if (instruction->length == 1 && instruction.bytes[0] == 0x90) return Step::Kind::nop;
  if (instruction->flow == x86::Flow::branch && (instruction->opcode & 15) == parity_condition) {
    return Step::Kind::parity_branch;
  }
  const bool only_sets_flags =
      instruction->flags_overwritten != 0 && instruction->written_registers == 0 &&
      !(instruction->access_count > 0 && instruction->accesses[0].modifies);
  return only_sets_flags ? Step::Kind::comparison : Step::Kind::other;
}

// Where a switch keeps its targets: as distances from the table, or in fixed code as addresses.
struct JumpTable {
  uint64_t address = 0;
  bool is_relative = false;
};

class StepDecoder {
public:
  StepDecoder(const ElfFile& binary, const FunctionMap& map) : binary_(binary), map_(map) {}

  DecodedFunction decode(const CodeSpan& span) {
    result_.function.symbol = span.symbol;
    std::string_view code =
        binary_.bytes_at(span.code.start).substr(0, span.code.end - span.code.start);
    x86::Instruction shape;
    for (uint64_t address = span.code.start; !code.empty(); address += shape.length) {
      const auto* bytes = reinterpret_cast<const uint8_t*>(code.data());
      if (x86::decode(bytes, code.size(), shape = {}) != x86::Decoded::ok) break;
      add({&shape, bytes, address});
      code.remove_prefix(shape.length);
    }
    for (const auto& [step, address] : jumps_) steps()[step].target = step_at(address);
    for (const auto& [step, table] : table_jumps_) link_table(step, table);
    return std::move(result_);
  }

private:
  std::vector<Step>& steps() { return result_.function.steps; }

  void add(const x86::PlacedInstruction& instruction) {
    Step step{.instruction = static_cast<uint32_t>(steps().size()),
              .flow = step_flow(instruction->flow),
              .kind = step_kind(instruction)};
    step.arrival.never_from_above = !steps().empty() && never_returns(steps().back().callee);
    if (step.flow == Step::Flow::jump || step.flow == Step::Flow::branch) {
      jumps_.emplace_back(step.instruction, instruction.branch_target());
    } else if (instruction->flow == x86::Flow::call) {
      const CodeSpan* callee = map_.find(instruction.branch_target());
      if (callee != nullptr) step.callee = callee->symbol;
    } else if (instruction->is_lea && instruction->is_rip_relative) {
      table_ = {instruction.end() + instruction.displacement(), true};
    } else if (instruction->operand.scale_log2 == 3 && instruction->displacement_size == 4) {
      table_ = {static_cast<uint64_t>(instruction.displacement()), false};
    }
    if (step.flow == Step::Flow::indirect_jump) table_jumps_.emplace_back(step.instruction, table_);
    steps().push_back(step);
    result_.addresses.push_back(instruction.address);
  }

  uint32_t step_at(uint64_t address) const {
    const auto found = std::ranges::lower_bound(result_.addresses, address);
    if (found == result_.addresses.end() || *found != address) return Step::elsewhere;
    return static_cast<uint32_t>(found - result_.addresses.begin());
  }

  // A table ends where its entries stop naming instructions of the function.
  void link_table(uint32_t jump, const JumpTable& table) {
    constexpr size_t largest_table = 1 << 16;
    const size_t width = table.is_relative ? 4 : 8;
    for (std::string_view entries = binary_.bytes_at(table.address).substr(0, largest_table);
         entries.size() >= width; entries.remove_prefix(width)) {
      int32_t entry = 0;  // fixed code lies in the lowest 2 GB
      std::memcpy(&entry, entries.data(), sizeof entry);
      const uint32_t target = step_at((table.is_relative ? table.address : 0) + entry);
      if (target == Step::elsewhere) break;
      steps()[target].arrival.by_table = true;
      result_.function.table_jumps.emplace(jump, target);
    }
  }

  const ElfFile& binary_;
  const FunctionMap& map_;
  DecodedFunction result_;
  JumpTable table_;  // the last that may have been named
  std::vector<std::pair<uint32_t, uint64_t>> jumps_;
  std::vector<std::pair<uint32_t, JumpTable>> table_jumps_;
};

}  // namespace

DecodedFunction decode_steps(const ElfFile& binary, const FunctionMap& map, const CodeSpan& span) {
  return StepDecoder(binary, map).decode(span);
}

}  // namespace tally
