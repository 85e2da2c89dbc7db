#include "symbols/lines/decoded_steps.h"

#include <algorithm>

namespace tally {
namespace {

class StepDecoder {
public:
  explicit StepDecoder(ModuleRun& run) : run_(run) {}

  DecodedFunction decode(const CodeSpan& span) {
    result_.function.symbol = span.symbol;
    const std::string_view code =
        run_.binary.bytes_at(span.code.start).substr(0, span.code.end - span.code.start);
    processor::JumpTable table;  // the last that may have been named
    for (size_t at = 0; at < code.size();) {
      const uint64_t address = span.code.start + at;
      const processor::Operation operation = run_.reader.read(code.substr(at), address);
      if (operation.length == 0) break;
      table = run_.reader.table_named_by(code.substr(at), address).value_or(table);
      add(operation, address, table);
      at += operation.length;
    }
    for (const auto& [step, address] : jumps_) steps()[step].target = step_at(address);
    for (const auto& [step, its_table] : table_jumps_) link_table(step, its_table);
    return std::move(result_);
  }

private:
  std::vector<Step>& steps() { return result_.function.steps; }

  void add(const processor::Operation& operation, uint64_t address,
           const processor::JumpTable& table) {
    Step step{.instruction = static_cast<uint32_t>(steps().size()),
              .flow = operation.flow,
              .kind = kind_of_step(operation.work)};
    step.arrival.never_from_above = !steps().empty() && never_returns(steps().back().callee);
    if (step.flow == Step::Flow::jump || step.flow == Step::Flow::branch) {
      jumps_.emplace_back(step.instruction, operation.target);
    } else if (step.flow == Step::Flow::indirect_jump) {
      table_jumps_.emplace_back(step.instruction, table);
    } else if (const CodeSpan* callee =
                   operation.target != 0 ? run_.map.find(operation.target) : nullptr) {
      step.callee = callee->symbol;
    }
    steps().push_back(step);
    result_.addresses.push_back(address);
  }

  uint32_t step_at(uint64_t address) const {
    const auto found = std::ranges::lower_bound(result_.addresses, address);
    if (found == result_.addresses.end() || *found != address) return Step::elsewhere;
    return static_cast<uint32_t>(found - result_.addresses.begin());
  }

  // A table ends where its entries stop naming instructions of the function.
  void link_table(uint32_t jump, const processor::JumpTable& table) {
    constexpr size_t largest_table = 1 << 16;
    const std::string_view entries = run_.binary.bytes_at(table.address).substr(0, largest_table);
    for (size_t index = 0;; ++index) {
      const uint32_t target = step_at(processor::table_target(table, entries, index).value_or(0));
      if (target == Step::elsewhere) break;
      steps()[target].arrival.by_table = true;
      result_.function.table_jumps.emplace(jump, target);
    }
  }

  ModuleRun& run_;
  DecodedFunction result_;
  std::vector<std::pair<uint32_t, uint64_t>> jumps_;
  std::vector<std::pair<uint32_t, processor::JumpTable>> table_jumps_;
};

}  // namespace

DecodedFunction decode_steps(ModuleRun& run, const CodeSpan& span) {
  return StepDecoder(run).decode(span);
}

}  // namespace tally
