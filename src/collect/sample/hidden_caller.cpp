#include "collect/sample/hidden_caller.h"

#include "processor/aarch64/code/words.h"
#include "processor/frames.h"
#include "processor/instruction_set.h"

namespace tally {
namespace {

namespace a64 = processor::aarch64;

struct CallerSearch {
  unwind::Target& target;
  const std::function<std::string(uint64_t, size_t)>& code_at;
  uint64_t callee;
  uint64_t sp;

  uint64_t beyond_stub(uint64_t address) const {
    const auto slot = a64::instructions.target_of_stub(code_at(address, 12), address).slot;
    return slot ? target.read_stack(*slot).value_or(address) : address;
  }

  // Whether a frame that starts at `sp` has its return address in `slot`.
  bool fits(const unwind::FrameRule& rule, uint64_t caller, uint64_t slot) const {
    const unwind::RegisterRule& saved = rule.registers[unwind::program_counter];
    if (saved.kind != unwind::RegisterRule::at_offset) return false;
    const uint64_t size =
        rule.cfa.base == unwind::stack_pointer
            ? rule.cfa.operand
            : processor::fixed_frame_size(code_at(caller, processor::longest_prologue));
    return sp + size + saved.operand == slot;
  }

  // The return address of its call of the callee, or of that in a function that it jumps to.
  std::optional<uint64_t> site_in(uint64_t caller, uint64_t slot, int jumps_left) const {
    constexpr size_t longest_function = 16384;
    const std::string code = code_at(caller, longest_function);
    for (size_t at = 0; at < code.size(); at += a64::instruction_size) {
      const uint32_t word = a64::word_at(code, at);
      if (!a64::is_direct_call(word) && !a64::is_direct_jump(word)) continue;
      const unwind::FrameRule* rule = target.rule_at(caller + at);
      if (rule == nullptr || rule->offset_in_function != at) break;
      const uint64_t goal = a64::target_of(word, caller + at).value_or(0);
      if (a64::is_direct_call(word)) {
        if (fits(*rule, caller, slot) && beyond_stub(goal) == callee) {
          return caller + at + a64::instruction_size;
        }
      } else if (jumps_left > 0 && rule->cfa.operand == 0) {
        if (const auto site = site_in(beyond_stub(goal), slot, jumps_left - 1)) return site;
      }
    }
    return std::nullopt;
  }
};

}  // namespace

std::optional<uint64_t> find_hidden_return(
    unwind::Target& target, const std::function<std::string(uint64_t, size_t)>& code_at,
    uint64_t function, uint64_t sp) {
  constexpr uint64_t farthest = 1024;
  const CallerSearch search{target, code_at, function, sp};
  for (uint64_t slot = sp; slot < sp + farthest; slot += sizeof slot) {
    const auto word = target.read_stack(slot);
    if (!word) break;
    const uint64_t address = processor::without_signature(*word);
    const auto caller = a64::target_of_call(target.code_before(address).value_or(0), address);
    if (!caller) continue;
    if (const auto site = search.site_in(search.beyond_stub(*caller), slot, 2)) return site;
  }
  return std::nullopt;
}

}  // namespace tally
