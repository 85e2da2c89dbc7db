#include "unwind/walk.h"

#include "unwind/expression.h"

namespace tally::unwind {
namespace {

constexpr uint64_t word_size = 8;

// The length of an indirect call, from its opcode on.
unsigned indirect_call_length(uint8_t modrm, uint8_t sib) {
  const unsigned mode = modrm >> 6;
  const unsigned base = modrm & 7;
  if (mode == 3) return 2;
  const bool has_sib = base == 4;
  const bool is_absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
  const unsigned displacement = mode == 2 || is_absolute ? 4 : mode;
  return (has_sib ? 3 : 2) + displacement;
}

std::optional<uint64_t> value_of(const RegisterRule& rule, const FrameRule& frame,
                                 std::optional<uint64_t> cfa, const Registers& registers,
                                 StackMemory& memory) {
  const auto operand = static_cast<uint64_t>(int64_t{rule.operand});
  switch (rule.kind) {
    case RegisterRule::at_offset:
      return memory.read_stack(cfa.value_or(0) + operand);
    case RegisterRule::is_offset:
      return cfa.value_or(0) + operand;
    case RegisterRule::in_register: {
      const auto base = registers.get(rule.base);
      return base ? std::optional(*base + operand) : std::nullopt;
    }
    case RegisterRule::at_expression: {
      const auto address = evaluate({frame.expressions, operand}, registers, memory, cfa);
      return address ? memory.read_stack(*address) : std::nullopt;
    }
    case RegisterRule::is_expression:
      return evaluate({frame.expressions, operand}, registers, memory, cfa);
    default:
      return std::nullopt;
  }
}

std::optional<Registers> caller_by_rule(Target& target, const FrameRule& frame, uint64_t address,
                                        const Registers& registers) {
  auto cfa = value_of(frame.cfa, frame, std::nullopt, registers, target);
  if (!cfa && frame.cfa.kind == RegisterRule::in_register) {
    cfa = target.find_cfa(address, registers.sp());
  }
  if (!cfa) return std::nullopt;
  Registers caller = registers;
  caller.set(rsp, cfa);
  caller.set(rip, std::nullopt);
  for (unsigned number = 0; number < register_count; ++number) {
    const RegisterRule& rule = frame.registers[number];
    if (rule.kind == RegisterRule::unchanged) continue;
    const auto value = value_of(rule, frame, cfa, registers, target);
    // In an epilogue a rule still names the slot that its register was popped from, which a copy
    // of the stack does not hold.
    const bool was_popped = !value && number != rip && rule.kind == RegisterRule::at_offset &&
                            *cfa + static_cast<uint64_t>(int64_t{rule.operand}) < registers.sp();
    if (!was_popped) caller.set(number, value);
  }
  if (!caller.get(rip)) return std::nullopt;
  return caller;
}

// The caller, if the word at `slot` is the address after a call. A runtime may have made up the
// outermost one.
std::optional<Registers> caller_returned_to(Target& target, uint64_t slot, Registers registers,
                                            bool is_outermost = false) {
  const auto address = target.read_stack(slot);
  if (!address || !target.is_code(*address)) return std::nullopt;
  const auto code = is_outermost ? std::nullopt : target.code_before(*address);
  if (code && !ends_with_call(*code)) return std::nullopt;
  registers.set(rip, address);
  registers.set(rsp, slot + word_size);
  return registers;
}

std::optional<Registers> caller_without_rule(Target& target, const Registers& registers,
                                             bool was_interrupted) {
  if (was_interrupted) {  // a leaf, or a function that has not yet made its frame
    if (auto caller = caller_returned_to(target, registers.sp(), registers)) return caller;
  }
  const auto frame = registers.get(rbp);
  if (!frame || *frame < registers.sp() || *frame % word_size != 0) return std::nullopt;
  const auto outer_frame = target.read_stack(*frame);
  auto caller = caller_returned_to(target, *frame + word_size, {}, outer_frame == 0);
  if (caller) caller->set(rbp, outer_frame);
  return caller;
}

// makecontext leaves the start of a function as the return address of a coroutine.
bool starts_function(Target& target, uint64_t address) {
  const FrameRule* rule = target.rule_at(address);
  return rule != nullptr && rule->offset_in_function == 0;
}

}  // namespace

bool ends_with_call(uint64_t code) {
  const auto byte = [&](unsigned from_end) {
    return static_cast<uint8_t>(from_end == 0 ? 0 : code >> (64 - 8 * from_end));
  };
  if (byte(5) == 0xe8) return true;
  for (unsigned length = 2; length <= 7; ++length) {
    const uint8_t modrm = byte(length - 1);
    const bool is_call = byte(length) == 0xff && (modrm & 0x38) == 0x10;
    if (is_call && indirect_call_length(modrm, byte(length - 2)) == length) return true;
  }
  return false;
}

Walk walk(Target& target, Registers registers, std::span<uint64_t> frames) {
  bool was_interrupted = true;
  bool ends_frame_chain = false;  // a saved frame pointer of zero marks the outermost frame
  for (size_t depth = 1; depth <= frames.size(); ++depth) {
    const uint64_t pc = registers.pc();
    uint64_t& address = frames[depth - 1];
    address = was_interrupted ? pc : pc - 1;
    const FrameRule* rule = target.rule_at(address);
    const bool is_signal_frame = rule != nullptr && rule->is_signal_frame;
    std::optional<Registers> caller;
    if (rule != nullptr) {
      if (rule->registers[rip].kind == RegisterRule::undefined) return {depth, true};
      caller = caller_by_rule(target, *rule, address, registers);
      if (is_signal_frame) address = pc;
    } else if (ends_frame_chain || target.is_entry_point(address)) {
      return {depth, true};
    } else if (!was_interrupted && starts_function(target, pc)) {
      address = pc;
      return {depth, true};
    } else {
      caller = caller_without_rule(target, registers, was_interrupted);
    }
    if (!caller) return {depth, false};
    if (caller->pc() == 0) return {depth, true};
    // Only the innermost frame can be empty, and only a signal leads to another stack.
    const bool goes_outwards = was_interrupted || caller->sp() > registers.sp() || is_signal_frame;
    if (!goes_outwards || !target.is_code(caller->pc() - (is_signal_frame ? 0 : 1))) {
      return {depth, false};
    }
    ends_frame_chain = rule == nullptr && registers.get(rbp) != 0 && caller->get(rbp) == 0;
    registers = *caller;
    was_interrupted = is_signal_frame;
  }
  return {frames.size(), false};
}

}  // namespace tally::unwind
