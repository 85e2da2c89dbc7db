#include "unwind/expression.h"

#include <dwarf.h>

#include <iterator>

namespace tally::unwind {
namespace {

std::optional<uint64_t> combine(uint8_t operation, uint64_t left, uint64_t right) {
  const auto signed_left = static_cast<int64_t>(left);
  const auto signed_right = static_cast<int64_t>(right);
  // clang-format off
  switch (operation) {
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_shl: return left << (right & 63);
    case DW_OP_shr: return left >> (right & 63);
    case DW_OP_shra: return signed_left >> (right & 63);
    case DW_OP_eq: return left == right;
    case DW_OP_ne: return left != right;
    case DW_OP_lt: return signed_left < signed_right;
    case DW_OP_le: return signed_left <= signed_right;
    case DW_OP_gt: return signed_left > signed_right;
    case DW_OP_ge: return signed_left >= signed_right;
    default: return std::nullopt;
  }
  // clang-format on
}

class ExpressionMachine {
public:
  ExpressionMachine(const Cursor& code, const Registers& registers, StackMemory& memory)
      : code_(code), registers_(registers), memory_(memory) {}

  std::optional<uint64_t> run(std::optional<uint64_t> initial) {
    if (initial) push(initial);
    for (int steps_left = 1000; !code_.at_end(); --steps_left) {
      if (steps_left == 0) return std::nullopt;
      execute(code_.read<uint8_t>());
    }
    const uint64_t result = pop();
    if (code_.failed()) return std::nullopt;
    return result;
  }

private:
  void execute(uint8_t operation) {
    if (operation >= DW_OP_lit0 && operation <= DW_OP_lit31) return push(operation - DW_OP_lit0);
    if (operation >= DW_OP_breg0 && operation <= DW_OP_breg31) {
      return push_register(operation - DW_OP_breg0);
    }
    // clang-format off
    switch (operation) {
      case DW_OP_nop: return;
      case DW_OP_bregx: return push_register(code_.unsigned_leb());
      case DW_OP_const1u: return push(code_.read_word<uint8_t>());
      case DW_OP_const1s: return push(code_.read_word<int8_t>());
      case DW_OP_const2u: return push(code_.read_word<uint16_t>());
      case DW_OP_const2s: return push(code_.read_word<int16_t>());
      case DW_OP_const4u: return push(code_.read_word<uint32_t>());
      case DW_OP_const4s: return push(code_.read_word<int32_t>());
      case DW_OP_const8u: case DW_OP_const8s: return push(code_.read<uint64_t>());
      case DW_OP_constu: return push(code_.unsigned_leb());
      case DW_OP_consts: return push(code_.signed_leb());
      case DW_OP_dup: return pick(0);
      case DW_OP_over: return pick(1);
      case DW_OP_pick: return pick(code_.read<uint8_t>());
      case DW_OP_drop: pop(); return;
      case DW_OP_deref: return push(memory_.read_stack(pop()));
      case DW_OP_neg: return push(-pop());
      case DW_OP_not: return push(~pop());
      case DW_OP_plus_uconst: return push(pop() + code_.unsigned_leb());
      case DW_OP_skip: return jump(true);
      case DW_OP_bra: return jump(pop() != 0);
      default: break;
    }
    // clang-format on
    const uint64_t right = pop();
    const uint64_t left = pop();
    if (operation != DW_OP_swap) return push(combine(operation, left, right));
    push(right);
    push(left);
  }

  void push(std::optional<uint64_t> value) {
    if (!value || depth_ == std::size(stack_)) return code_.fail();
    stack_[depth_++] = *value;
  }

  uint64_t pop() {
    if (depth_ > 0) return stack_[--depth_];
    code_.fail();
    return 0;
  }

  void pick(size_t from_top) {
    if (from_top >= depth_) return code_.fail();
    push(stack_[depth_ - 1 - from_top]);
  }

  void push_register(uint64_t number) {
    const auto value = registers_.get(number);
    if (!value) return code_.fail();
    push(*value + code_.signed_leb());
  }

  void jump(bool taken) {
    const uint64_t distance = code_.read_word<int16_t>();
    if (taken) code_.seek(code_.offset() + distance);
  }

  Cursor code_;
  const Registers& registers_;
  StackMemory& memory_;
  uint64_t stack_[16] = {};
  size_t depth_ = 0;
};

}  // namespace

std::optional<uint64_t> evaluate(Cursor code, const Registers& registers, StackMemory& memory,
                                 std::optional<uint64_t> initial) {
  return ExpressionMachine(code.take(code.unsigned_leb()), registers, memory).run(initial);
}

}  // namespace tally::unwind
