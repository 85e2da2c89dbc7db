#include "unwind/walk.h"

#include "unwind/expression.h"

namespace tally::unwind {
namespace {

using processor::FrameShape;

constexpr uint64_t word_size = 8;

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

// Without a sure stack pointer, the frame is placed by the pair that the frame pointer points at.
std::optional<uint64_t> cfa_by_frame_record(const FrameRule& frame, const Registers& registers) {
  const RegisterRule& link = frame.registers[frame_pointer];
  const auto record = registers.get(frame_pointer);
  if (!record || link.kind != RegisterRule::at_offset) return std::nullopt;
  return *record - static_cast<uint64_t>(int64_t{link.operand});
}

std::optional<Registers> caller_by_rule(Target& target, const FrameRule& frame, uint64_t address,
                                        const Registers& registers) {
  auto cfa = value_of(frame.cfa, frame, std::nullopt, registers, target);
  if (registers.is_sp_a_bound() && frame.cfa.base == stack_pointer) {
    cfa = cfa_by_frame_record(frame, registers);
    if (!cfa) return std::nullopt;
  }
  if (!cfa && frame.cfa.kind == RegisterRule::in_register) {
    cfa = target.find_cfa(address, registers.sp());
  }
  if (!cfa) return std::nullopt;
  Registers caller = registers;
  caller.set(stack_pointer, cfa);
  caller.set(program_counter, std::nullopt);
  for (unsigned number = 0; number < register_count; ++number) {
    const RegisterRule& rule = frame.registers[number];
    if (rule.kind == RegisterRule::unchanged) continue;
    const auto value = value_of(rule, frame, cfa, registers, target);
    // In an epilogue a rule still names the slot that its register was popped from, which a copy
    // of the stack does not hold.
    const bool was_popped = !value && number != program_counter &&
                            rule.kind == RegisterRule::at_offset &&
                            *cfa + static_cast<uint64_t>(int64_t{rule.operand}) < registers.sp();
    if (!was_popped) caller.set(number, value);
  }
  if (!caller.get(program_counter)) return std::nullopt;
  caller.set(program_counter, processor::without_signature(caller.pc()));
  return caller;
}

std::optional<uint64_t> return_address_in(Target& target, const FrameShape& shape, uint64_t end,
                                          const Registers& registers) {
  const auto address = shape.saved_return_address
                           ? target.read_stack(end + *shape.saved_return_address)
                           : registers.get(processor::return_register);
  return address ? std::optional(processor::without_signature(*address)) : std::nullopt;
}

// The caller, if a frame of this shape ends in the address after a call. A runtime may have made up
// the outermost return address, which it marks by a saved frame pointer of zero.
std::optional<Registers> caller_by_shape(Target& target, const FrameShape& shape,
                                         const Registers& registers) {
  const auto base = registers.get(shape.base);
  if (!base || *base % word_size != 0) return std::nullopt;
  if (*base < registers.sp() && shape.caller == FrameShape::Caller::on_same_stack)
    return std::nullopt;
  const uint64_t end = *base + shape.size;
  if (shape.base == stack_pointer && registers.is_sp_a_bound()) return std::nullopt;
  const auto address = return_address_in(target, shape, end, registers);
  if (!address || !target.is_code(*address)) return std::nullopt;
  Registers caller = shape == processor::frame_at_entry ? registers : Registers();
  caller.set(processor::return_register, std::nullopt);
  caller.set(program_counter, address);
  caller.set(stack_pointer, end);
  if (processor::has_link_register && shape == processor::frame_by_frame_pointer) {
    caller.take_sp_as_bound();
  }
  caller.set(frame_pointer, shape.saved_frame_pointer
                                ? target.read_stack(end + *shape.saved_frame_pointer)
                                : registers.get(frame_pointer));
  const bool is_outermost = shape.base == frame_pointer && caller.get(frame_pointer) == 0;
  const auto code = is_outermost ? std::nullopt : target.code_before(*address);
  if (code && !processor::ends_with_call(*code)) return std::nullopt;
  return caller;
}

bool returns_to_root(Target& target, uint64_t address) {
  if (target.is_entry_point(address - 1)) return true;
  return processor::ends_with_first_call(target.code_before(address).value_or(0)) &&
         !target.infer_frame(address);
}

// The function that calls main, or a thread's function, never returns, so nothing shows where its
// frame ends. But the frame is small, and its caller is easy to tell.
std::optional<Registers> root_just_above(Target& target, const Registers& registers) {
  constexpr int32_t largest_frame = 128;
  for (FrameShape shape{stack_pointer, word_size}; shape.size <= largest_frame;
       shape.size += word_size) {
    const auto caller = caller_by_shape(target, shape, registers);
    if (caller && returns_to_root(target, caller->pc())) return caller;
  }
  return std::nullopt;
}

// Once a function has made a call the link register points into itself, and once it has made its
// frame the frame pointer leads to the same caller.
bool may_lack_frame(Target& target, const Registers& registers) {
  if (!processor::has_link_register) return true;
  const auto link = return_address_in(target, processor::frame_at_entry, 0, registers);
  if (!link || target.rule_at(*link - 1) == nullptr) return false;
  const auto linked = caller_by_shape(target, processor::frame_by_frame_pointer, registers);
  return !linked || linked->pc() != *link;
}

std::optional<Registers> caller_without_rule(Target& target, const Registers& registers,
                                             std::optional<FrameShape> shape,
                                             bool was_interrupted) {
  // Likely a leaf, or a function that has not yet made its frame.
  if (was_interrupted && (!shape || shape->caller != FrameShape::Caller::on_same_stack) &&
      may_lack_frame(target, registers))
    shape = processor::frame_at_entry;
  // A call that never returns has led into the next function.
  if (!was_interrupted && shape == processor::frame_at_entry) shape.reset();
  auto caller = shape ? caller_by_shape(target, *shape, registers) : std::nullopt;
  if (!caller) caller = caller_by_shape(target, processor::frame_by_frame_pointer, registers);
  return caller ? caller : root_just_above(target, registers);
}

// Code that keeps frame pointers ends their chain with zero.
bool ends_frame_chain(const Registers& callee, const Registers& caller) {
  const bool is_linked =
      callee.get(frame_pointer) == caller.sp() - uint64_t{processor::frame_by_frame_pointer.size};
  return is_linked && caller.get(frame_pointer) == 0;
}

// makecontext leaves the start of a function as the return address of a coroutine.
bool starts_function(Target& target, uint64_t address) {
  const FrameRule* rule = target.rule_at(address);
  return rule != nullptr && rule->offset_in_function == 0;
}

}  // namespace

Walk walk(Target& target, Registers registers, std::span<uint64_t> frames, Start start,
          std::span<uint64_t> stack_pointers) {
  bool was_interrupted = start == Start::interrupted;
  bool is_outermost = false;
  for (size_t depth = 1; depth <= frames.size(); ++depth) {
    if (depth <= stack_pointers.size()) stack_pointers[depth - 1] = registers.sp();
    const uint64_t pc = registers.pc();
    uint64_t& address = frames[depth - 1];
    address = was_interrupted ? pc : pc - 1;
    const FrameRule* rule = target.rule_at(address);
    const bool is_signal_frame = rule != nullptr && rule->is_signal_frame;
    std::optional<Registers> caller;
    bool switches_stack = false;
    if (rule != nullptr) {
      if (rule->registers[program_counter].kind == RegisterRule::undefined) return {depth, true};
      caller = caller_by_rule(target, *rule, address, registers);
      if (is_signal_frame) address = pc;
    } else if (is_outermost || returns_to_root(target, address + 1)) {
      return {depth, true};
    } else if (!was_interrupted && starts_function(target, pc)) {
      address = pc;
      return {depth, true};
    } else {
      auto shape = target.infer_frame(pc);
      if (!shape) shape = target.recognise_frame(address, registers.sp());
      if (shape && !was_interrupted) {
        if (shape->caller == FrameShape::Caller::none) return {depth, true};
        switches_stack = shape->caller == FrameShape::Caller::on_other_stack;
      }
      caller = caller_without_rule(target, registers, shape, was_interrupted);
    }
    if (!caller) return {depth, false, switches_stack};
    if (caller->pc() == 0) return {depth, true};
    // Only the innermost frame can be empty, and a frame says if it leads to another stack.
    const bool goes_outwards =
        was_interrupted || caller->sp() > registers.sp() || is_signal_frame || switches_stack;
    if (!goes_outwards || !target.is_code(caller->pc() - (is_signal_frame ? 0 : 1))) {
      return {depth, false};
    }
    is_outermost = rule == nullptr && ends_frame_chain(registers, *caller);
    registers = *caller;
    was_interrupted = is_signal_frame;
  }
  return {frames.size(), false};
}

}  // namespace tally::unwind
