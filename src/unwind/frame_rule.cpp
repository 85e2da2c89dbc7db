#include "unwind/frame_rule.h"

#include <dwarf.h>

#include <iterator>

namespace tally::unwind {
namespace {

constexpr uint8_t negate_signing = 0x2d;  // DW_CFA_AARCH64_negate_ra_state
constexpr uint8_t negate_signing_with_pc = 0x2c;

// Runs a description's DW_CFA programs up to one address.
class RuleMachine {
public:
  RuleMachine(const FrameDescription& description, uint64_t address)
      : description_(description), address_(address), location_(description.start) {}

  std::optional<FrameRule> run() {
    if (!run(description_.common_program)) return std::nullopt;
    initial_ = rule_;
    if (!run(description_.program)) return std::nullopt;
    return rule_;
  }

private:
  bool run(const Cursor& program) {
    code_ = program;
    while (!code_.at_end() && location_ <= address_) execute(code_.read<uint8_t>());
    return !code_.failed();
  }

  void execute(uint8_t operation) {
    const uint8_t packed = operation & 0x3f;
    switch (operation >= DW_CFA_advance_loc ? operation & 0xc0 : operation) {
      case DW_CFA_nop:
      case negate_signing:  // every return address is stripped of its signature anyway
      case negate_signing_with_pc:
        return;
      case DW_CFA_advance_loc:
        return advance(packed);
      case DW_CFA_advance_loc1:
        return advance(code_.read<uint8_t>());
      case DW_CFA_advance_loc2:
        return advance(code_.read<uint16_t>());
      case DW_CFA_advance_loc4:
        return advance(code_.read<uint32_t>());
      case DW_CFA_set_loc:
        location_ = code_.pointer(description_.pointer_encoding);
        return;
      case DW_CFA_offset:
        return set(packed, {RegisterRule::at_offset, 0, factored(code_.unsigned_leb())});
      case DW_CFA_restore:
        return restore(packed);
      case DW_CFA_remember_state:
        if (depth_ == std::size(remembered_)) return code_.fail();
        remembered_[depth_++] = rule_;
        return;
      case DW_CFA_restore_state:
        if (depth_ == 0) return code_.fail();
        rule_ = remembered_[--depth_];
        return;
      case DW_CFA_GNU_args_size:
        code_.unsigned_leb();
        return;
      default:
        if (!define_cfa(operation)) define_register(operation, code_.unsigned_leb());
    }
  }

  bool define_cfa(uint8_t operation) {
    RegisterRule& cfa = rule_.cfa;
    switch (operation) {
      case DW_CFA_def_cfa:
        cfa = {RegisterRule::in_register, register_number(), narrow(code_.unsigned_leb())};
        return true;
      case DW_CFA_def_cfa_sf:
        cfa = {RegisterRule::in_register, register_number(), factored(code_.signed_leb())};
        return true;
      case DW_CFA_def_cfa_register:
        cfa = {RegisterRule::in_register, register_number(), offset_before_expression()};
        return true;
      case DW_CFA_def_cfa_offset:
        cfa.operand = narrow(code_.unsigned_leb());
        return true;
      case DW_CFA_def_cfa_offset_sf:
        cfa.operand = factored(code_.signed_leb());
        return true;
      case DW_CFA_def_cfa_expression:
        last_offset_ = offset_before_expression();
        cfa = {RegisterRule::is_expression, 0, expression()};
        return true;
      default:
        return false;
    }
  }

  void define_register(uint8_t operation, uint64_t number) {
    switch (operation) {
      case DW_CFA_offset_extended:
        return set(number, {RegisterRule::at_offset, 0, factored(code_.unsigned_leb())});
      case DW_CFA_offset_extended_sf:
        return set(number, {RegisterRule::at_offset, 0, factored(code_.signed_leb())});
      case DW_CFA_val_offset:
        return set(number, {RegisterRule::is_offset, 0, factored(code_.unsigned_leb())});
      case DW_CFA_val_offset_sf:
        return set(number, {RegisterRule::is_offset, 0, factored(code_.signed_leb())});
      case DW_CFA_restore_extended:
        return restore(number);
      case DW_CFA_undefined:
        return set(number, {RegisterRule::undefined});
      case DW_CFA_same_value:
        return set(number, {RegisterRule::unchanged});
      case DW_CFA_register:
        return set(number, {RegisterRule::in_register, register_number()});
      case DW_CFA_expression:
        return set(number, {RegisterRule::at_expression, 0, expression()});
      case DW_CFA_val_expression:
        return set(number, {RegisterRule::is_expression, 0, expression()});
      default:
        return code_.fail();
    }
  }

  void advance(uint64_t steps) { location_ += steps * description_.code_alignment; }

  // Rules for vector registers are read and dropped.
  void set(uint64_t number, RegisterRule rule) {
    if (number < register_count) rule_.registers[number] = rule;
  }
  void restore(uint64_t number) {
    if (number < register_count) rule_.registers[number] = initial_.registers[number];
  }

  uint8_t register_number() {
    const uint64_t number = code_.unsigned_leb();
    return static_cast<uint8_t>(number < register_count ? number : uint64_t{register_count});
  }
  static int32_t narrow(uint64_t value) { return static_cast<int32_t>(value); }
  int32_t factored(uint64_t value) const { return narrow(value * description_.data_alignment); }

  // Hand-written code goes from an expression back to a register, and expects the old offset.
  int32_t offset_before_expression() const {
    return rule_.cfa.kind == RegisterRule::is_expression ? last_offset_ : rule_.cfa.operand;
  }

  int32_t expression() {
    const int32_t offset = narrow(code_.offset());
    code_.take(code_.unsigned_leb());
    return offset;
  }

  const FrameDescription& description_;
  uint64_t address_;
  uint64_t location_;
  Cursor code_;
  FrameRule rule_;
  FrameRule initial_;
  FrameRule remembered_[4];
  size_t depth_ = 0;
  int32_t last_offset_ = 0;
};

// The caller goes on where a register pointed, and its call had overwritten the link register.
bool return_through_register(FrameRule& rule, uint64_t number) {
  if (number >= register_count) return false;
  const RegisterRule saved = rule.registers[number];
  const RegisterRule unsaved{RegisterRule::in_register, static_cast<uint8_t>(number)};
  rule.registers[processor::return_register] = {RegisterRule::undefined};
  rule.registers[program_counter] = saved.kind == RegisterRule::unchanged ? unsaved : saved;
  return true;
}

// On AArch64 the PLT pushes the return address before it jumps to glibc's resolver, whose rules
// leave that out of the frame. Its caller's stack pointer is beyond it.
void extend_over_return_address(FrameRule& rule) {
  const RegisterRule saved = rule.registers[program_counter];
  constexpr int32_t pushed = 16;
  if (saved.kind != RegisterRule::at_offset || saved.operand != pushed / 2 ||
      rule.cfa.kind != RegisterRule::in_register || rule.cfa.base != stack_pointer)
    return;
  rule.cfa.operand = static_cast<int32_t>(int64_t{rule.cfa.operand} + pushed);
  for (RegisterRule& each : rule.registers) {
    if (each.kind == RegisterRule::at_offset)
      each.operand = static_cast<int32_t>(int64_t{each.operand} - pushed);
  }
}

}  // namespace

std::optional<FrameRule> rule_for(const FrameTable& table, uint64_t address) {
  const auto description = table.find(address);
  if (!description) return std::nullopt;
  auto rule = RuleMachine(*description, address).run();
  if (!rule) return std::nullopt;
  if (processor::has_link_register &&
      !return_through_register(*rule, description->return_register)) {
    return std::nullopt;
  }
  if (processor::has_link_register) extend_over_return_address(*rule);
  rule->is_signal_frame = description->is_signal_frame;
  rule->offset_in_function = address - description->start;
  rule->expressions = table.frames();
  return rule;
}

FrameRule rule_of_signal_return() {
  FrameRule rule{
      .cfa = {RegisterRule::in_register, stack_pointer, processor::signal_context_above_stack},
      .is_signal_frame = true};
  for (unsigned number = 0; number < register_count; ++number) {
    rule.registers[number] = {RegisterRule::at_offset, 0,
                              processor::offset_in_signal_context(number)};
  }
  return rule;
}

}  // namespace tally::unwind
