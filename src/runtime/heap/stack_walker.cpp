#include "runtime/heap/stack_walker.h"

#include <dwarf.h>

#include "runtime/heap/link.h"
#include "runtime/heap/modules.h"
#include "unwind/walk.h"

namespace tally::heap {
namespace {

using unwind::RegisterRule;

uint64_t word_at(uint64_t address) { return *pointer<uint64_t>(address); }

// The offset in an expression that adds one to the frame pointer, and does `more` and no more.
std::optional<int32_t> offset_from_fp(const unwind::FrameRule& frame, const RegisterRule& rule,
                                      std::optional<uint8_t> more) {
  unwind::Cursor whole(frame.expressions, rule.operand);
  unwind::Cursor code = whole.take(whole.unsigned_leb());
  if (code.read<uint8_t>() != DW_OP_breg0 + unwind::frame_pointer) return std::nullopt;
  const auto offset = static_cast<int32_t>(code.signed_leb());
  if (more && code.read<uint8_t>() != *more) return std::nullopt;
  return code.at_end() && !code.failed() ? std::optional(offset) : std::nullopt;
}

FrameAnswer ask_about_frame(uint64_t place) {
  Question question(Request::describe_frame);
  if (!question) return {};
  question->numbers[0] = place;
  return question.ask() ? question->frame : FrameAnswer{};
}

}  // namespace

// Notes each word of the stack that it reads as a check.
class StackWalker::GeneralTarget final : public unwind::Target {
public:
  explicit GeneralTarget(StackWalker& walker) : walker_(walker) {}

  std::optional<uint64_t> read_stack(uint64_t address) override {
    if (!walker_.is_readable(address)) return std::nullopt;
    if (walker_.checks_.reserve(walker_.checks_.size() + 1)) {
      walker_.checks_.add({address, word_at(address)});
    } else {
      walker_.is_reusable_ = false;
    }
    return word_at(address);
  }

  const unwind::FrameRule* rule_at(uint64_t address) override {
    const std::optional<Module> module = module_around(address);
    rule_ = module ? unwind::rule_for(frame_table_of(*module), address) : std::nullopt;
    return rule_ ? &*rule_ : nullptr;
  }

  // Generated code belongs to no module, and shows itself only by the call that it made.
  bool is_code(uint64_t address) override {
    const auto ends_call = [&](uint64_t end) {
      return processor::ends_with_call(code_before(end).value_or(0));
    };
    return module_around(address) || ends_call(address) || ends_call(address + 1);
  }

  std::optional<uint64_t> code_before(uint64_t address) override {
    uint64_t code = 0;
    const auto can_read = [&](uint64_t at) {
      return module_around(at) || freestanding::is_readable(at);
    };
    const uint64_t start = address - sizeof code;
    if (can_read(start) &&
        (start / page_size == (address - 1) / page_size || can_read(address - 1)))
      __builtin_memcpy(&code, pointer(start), sizeof code);
    return code;
  }

  bool is_entry_point(uint64_t address) override {
    const std::optional<Module> module = module_around(address);
    return module && unwind::is_start_code(module->entry, address);
  }

  std::optional<processor::FrameShape> infer_frame(uint64_t address) override {
    const Rule rule = walker_.rule_at(address);
    if (rule.kind <= Rule::other) return std::nullopt;
    return processor::FrameShape{
        rule.kind == Rule::inferred_by_fp ? unwind::frame_pointer : unwind::stack_pointer,
        rule.cfa_offset,
        rule.fp_offset != 0 ? std::optional<int32_t>(rule.fp_offset) : std::nullopt};
  }

private:
  StackWalker& walker_;
  std::optional<unwind::FrameRule> rule_;
};

[[gnu::noinline]] StackWalker::Rule StackWalker::work_out_rule(uint64_t return_address) {
  const uint64_t address = return_address - 1;
  const std::optional<Module> module = module_around(address);
  Rule rule{return_address, place_of(address, module)};
  if (!module) return rule;
  const auto frame = unwind::rule_for(frame_table_of(*module), address);
  if (!frame) {
    if (unwind::is_start_code(module->entry, address)) return rule;
    const FrameAnswer answer = ask_about_frame(rule.place + 1);
    if (!answer.is_known) return rule;
    return {return_address, rule.place, answer.size,
            static_cast<int16_t>(answer.saved_frame_pointer),
            answer.is_by_frame_pointer ? Rule::inferred_by_fp : Rule::inferred_by_sp};
  }
  const RegisterRule& cfa = frame->cfa;
  const RegisterRule& pc = frame->registers[unwind::program_counter];
  const RegisterRule& fp = frame->registers[unwind::frame_pointer];
  if (pc.kind == RegisterRule::undefined) rule.kind = Rule::root;
  if (frame->is_signal_frame || pc.kind != RegisterRule::at_offset ||
      pc.operand != processor::return_address_offset ||
      frame->registers[unwind::stack_pointer].kind != RegisterRule::unchanged)
    return rule;
  if (cfa.kind == RegisterRule::is_expression && fp.kind == RegisterRule::at_expression) {
    const std::optional<int32_t> offset = offset_from_fp(*frame, cfa, DW_OP_deref);
    if (!offset || offset_from_fp(*frame, fp, std::nullopt) != 0) return rule;
    return {return_address, rule.place, *offset, 0, Rule::realigned};
  }
  const bool saves_fp =
      fp.kind == RegisterRule::at_offset && fp.operand < 0 && fp.operand >= INT16_MIN;
  if (cfa.kind != RegisterRule::in_register || (!saves_fp && fp.kind != RegisterRule::unchanged))
    return rule;
  rule.cfa_offset = cfa.operand;
  rule.fp_offset = static_cast<int16_t>(saves_fp ? fp.operand : 0);
  if (cfa.base == unwind::stack_pointer) rule.kind = Rule::by_sp;
  if (cfa.base == unwind::frame_pointer) rule.kind = Rule::by_fp;
  return rule;
}

[[gnu::always_inline]] inline StackWalker::Rule StackWalker::rule_at(uint64_t return_address) {
  if (const Rule* known = rules_.find({return_address})) [[likely]]
    return *known;
  const Rule rule = work_out_rule(return_address);
  rules_.add(rule);
  return rule;
}

bool StackWalker::learn_if_readable(uint64_t address) {
  if (!freestanding::is_readable(address)) return false;
  readable_pages_[address / page_size % std::size(readable_pages_)] = address | (page_size - 1);
  return true;
}

// Drops the known frames that cannot be part of this stack. The checks go from the inside out, so
// each reads only what a walk would.
[[gnu::always_inline]] inline bool StackWalker::joins_known_stack(const FrameState& state) {
  size_t count = known_.size();
  while (count > 0 && known_[count - 1].state.sp < state.sp) --count;
  known_.set_size(count);
  if (count == 0) return false;
  const KnownFrame& frame = known_[count - 1];
  if (frame.state.sp != state.sp || frame.state.return_address != state.return_address ||
      (frame.needs_fp && frame.state.fp != state.fp))
    return false;
  size_t left = frame.checks;
  while (left > 0 && word_at(checks_[left - 1].address) == checks_[left - 1].value) --left;
  if (left == 0) return true;
  while (count > 0 && known_[count - 1].checks >= left) --count;
  known_.set_size(count);
  return false;
}

// Moves `state` on to the caller, if all is as usual.
[[gnu::always_inline]] inline bool StackWalker::step(FreshFrame& frame, const Rule& rule,
                                                     FrameState& state) {
  if (rule.kind >= Rule::root) return false;
  uint64_t cfa = (rule.kind == Rule::by_sp ? state.sp : state.fp) + rule.cfa_offset;
  if (rule.kind == Rule::realigned) [[unlikely]] {
    if (!is_readable(cfa)) return false;
    frame.cfa_slot = std::exchange(cfa, word_at(cfa));
    frame.fp_slot = state.fp;
  } else if (rule.fp_offset != 0) {
    frame.fp_slot = cfa + rule.fp_offset;
  }
  const uint64_t slot = cfa + processor::return_address_offset;
  if (cfa <= state.sp || !is_readable(slot) || word_at(slot) == 0) return false;
  if (frame.fp_slot != 0 && !is_readable(frame.fp_slot)) return false;
  state = {word_at(slot), cfa, frame.fp_slot != 0 ? word_at(frame.fp_slot) : state.fp};
  return true;
}

bool StackWalker::walk(FrameState state) {
  if (const uint32_t count = unloadings; count != unloadings_seen_) [[unlikely]] {
    unloadings_seen_ = count;
    rules_.clear();
    forget_stack();
  }
  fresh_.set_size(0);
  tail_.set_size(0);
  is_reusable_ = true;
  do {
    if (fresh_.size() == deepest_stack) return cut_deep_stack();
    if (!fresh_.reserve(fresh_.size() + 1)) return false;
    const Rule rule = rule_at(state.return_address);
    FreshFrame& frame = fresh_.add({state, rule.place, 0, 0, rule.kind});
    if (step(frame, rule, state)) continue;
    forget_stack();
    checks_.set_size(0);
    if (rule.kind != Rule::root && !walk_tail()) return false;
    break;
  } while (!joins_known_stack(state));
  const size_t depth = known_.size() + fresh_.size();
  if (depth + tail_.size() > deepest_stack) {
    if (known_.size() == 0) return cut_deep_stack();
    forget_stack();
    return walk(fresh_[0].state);
  }
  constexpr size_t most_checks_per_frame = 3;
  return known_.reserve(depth) &&
         checks_.reserve(checks_.size() + most_checks_per_frame * fresh_.size());
}

// From the last fresh frame, which is not one of the usual kinds.
[[gnu::noinline]] bool StackWalker::walk_tail() {
  if (!tail_.reserve(deepest_stack + 1)) return false;
  FreshFrame& frame = fresh_[fresh_.size() - 1];
  frame.kind = Rule::other;
  unwind::Registers registers;
  registers.set(unwind::program_counter, frame.state.return_address);
  registers.set(unwind::stack_pointer, frame.state.sp);
  registers.set(unwind::frame_pointer, frame.state.fp);
  GeneralTarget target(*this);
  const unwind::Walk walked =
      unwind::walk(target, registers, {&tail_[0], deepest_stack}, unwind::Start::at_return);
  frame.place = place_of(tail_[0], module_around(tail_[0]));
  for (size_t index = 1; index < walked.depth; ++index)
    tail_.add(place_of(tail_[index], module_around(tail_[index])));
  if (!walked.reached_root) tail_.add(Place::cut);
  std::ranges::reverse(checks_.items());
  return true;
}

// Such stacks share no outer part, so that each would take as much memory as it keeps frames.
[[gnu::noinline]] bool StackWalker::cut_deep_stack() {
  forget_stack();
  is_reusable_ = false;
  fresh_.set_size(std::min(fresh_.size(), frames_kept_of_deeper));
  tail_.set_size(std::min(tail_.size(), frames_kept_of_deeper - fresh_.size()));
  if (!tail_.reserve(tail_.size() + 1)) return false;
  tail_.add(Place::cut);
  return true;
}

}  // namespace tally::heap
