#include "engine/translate/call_emitter.h"

#include "engine/calls/call_stack.h"
#include "engine/calls/context_tree.h"
#include "engine/calls/inlined_calls.h"
#include "engine/data/allocations.h"
#include "engine/translate/context_emitter.h"
#include "engine/translate/flags.h"
#include "engine/translate/helpers.h"

namespace tally::engine {

using namespace x86;

namespace {

// Of the frame at rsp, before its `resume` is pushed or after it is popped.
constexpr Mem frame_field(size_t offset) {
  return at(rsp, static_cast<int64_t>(offset - sizeof Frame::resume));
}
constexpr Mem frame_stack_pointer = frame_field(offsetof(Frame, stack_pointer));
constexpr Mem frame_context = frame_field(offsetof(Frame, context));
constexpr int32_t rest_of_frame = sizeof(Frame) - sizeof Frame::resume;
constexpr int64_t arc_inclusive = offsetof(recording::ArcCosts, inclusive);

const uint8_t* return_restoring_flags;

bool has_contexts(Mode mode) { return mode.is_counting && keeps_contexts(); }

void emit_enter_shadow_stack(Assembler& a, Mode mode) {
  if (mode.is_simulating()) a.mov(top_register, place::top);
  a.xchg(rsp, top_register);
}

void emit_leave_shadow_stack(Assembler& a, Mode mode) {
  a.xchg(rsp, top_register);
  if (mode.is_simulating()) a.mov(place::top, top_register);
}

// For the arc in scratch_b. Wider operations would stall on the totals' recent updates.
const uint8_t* emit_totals_routine(Assembler& a, Alu op) {
  const uint8_t* start = a.position();
  a.alu(op, in_gs(arc_inclusive, scratch_b), ticks_register);
  a.mov(place::ticks, ticks_register);
  for (size_t event = 1; event < settings.event_count(); ++event) {
    a.mov(ticks_register, place::running_total(event));
    a.alu(op, in_gs(arc_inclusive + static_cast<int64_t>(event) * 8, scratch_b), ticks_register);
  }
  a.mov(ticks_register, place::ticks);
  a.ret();
  return start;
}

// `op` subtracts the running totals to open the arc, and adds them to close it.
void emit_charge(Assembler& a, Alu op, Slot arc, Mode mode) {
  if (!mode.is_simulating()) return a.alu(op, in_gs(arc + arc_inclusive), ticks_register);
  a.mov_constant(scratch_b, arc);
  a.call(op == Alu::sub ? store.routines.open_totals : store.routines.close_totals);
}

// It changes the flags, which mean nothing around an allocator.
void emit_allocator_hook(Assembler& a, Alu op, Slot arc) {
  const heap::Hook* hook = callee_info(arc).hook;
  if (hook == nullptr) return;
  if (op == Alu::sub) {
    for (size_t number = 0; number < std::size(allocator_arguments); ++number)
      a.mov(place::deferred_address(number), allocator_arguments[number]);
    emit_call_aside(a, address_of_helper(Helper::enter_allocator));
  } else if (static_cast<heap::HookKind>(hook->kind) != heap::HookKind::release) {
    a.mov(place::deferred_address(0), rax);
    emit_call_aside(a, address_of_helper(Helper::leave_allocator));
  }
}

// Only a function's outermost activation charges its arc.
void emit_activation(Assembler& a, Alu op, Slot arc, Mode mode) {
  emit_allocator_hook(a, op, arc);
  a.alu_constant(op, in_gs(arc_info(arc).function), 1, dword);
  if (!mode.is_counting) return;
  const Label is_nested = a.skip_if(Condition::above_or_equal);
  emit_charge(a, op, arc, mode);
  a.bind(is_nested);
}

// Its continuation knows nothing of the flags, and returns again, to the frame before.
void emit_tail_frame(Assembler& a, Slot arc, Mode mode) {
  const Mem activations = in_gs(arc_info(arc).function);
  emit_enter_shadow_stack(a, mode);
  a.push_constant(static_cast<int32_t>(arc));
  a.push_constant(0);
  emit_allocator_hook(a, Alu::sub, arc);
  a.mov_constant(activations, -1, dword);
  if (mode.is_counting) emit_charge(a, Alu::sub, arc, mode);
  const FarLabel entry = a.call_ahead();

  emit_allocator_hook(a, Alu::add, arc);
  a.mov_constant(activations, 0, dword);
  if (mode.is_simulating()) {
    a.mov(place::rax, rax);
    a.flags_to_ax();
    emit_charge(a, Alu::add, arc, mode);
    a.flags_from_ax();
    a.mov(rax, place::rax);
  } else if (mode.is_counting) {
    a.mov(place::rcx, rcx);
    a.mov(rcx, in_gs(arc + arc_inclusive));
    a.lea(rcx, at(rcx, ticks_register, 0));
    a.mov(in_gs(arc + arc_inclusive), rcx);
    a.mov(rcx, place::rcx);
  }
  a.lea(rsp, at(rsp, rest_of_frame));
  a.ret();

  a.bind(entry);
  emit_leave_shadow_stack(a, mode);
}

}  // namespace

void emit_call_routines() {
  Assembler& a = store.hot.code;
  return_restoring_flags = a.position();
  emit_restore_flags_if(a, true);
  return_to_engine = a.position();
  a.lea(rsp, at(rsp, -int64_t{sizeof Frame::resume}));
  a.xchg(rsp, top_register);
  a.mov(place::top, top_register);
  emit_exit(a, {.way = {.kind = WayKind::returned}, .is_counted = true});
  if (!settings.simulates()) return;
  store.routines.open_totals = emit_totals_routine(a, Alu::sub);
  store.routines.close_totals = emit_totals_routine(a, Alu::add);
}

void emit_late_frames(Assembler& a, InlinedId innermost, Mode mode, const Exit& onward) {
  if (innermost == 0) return;
  const InlinedCall& call = inlined_info(innermost);
  emit_late_frames(a, call.caller, mode, onward);
  if (call.is_tail_call()) {
    if (call.is_outermost) emit_tail_frame(a, call.arc, mode);
    return;
  }
  emit_enter_shadow_stack(a, mode);
  a.push_constant(static_cast<int32_t>(call.arc));
  a.push(place::inlined_stack_pointer(call.depth));
  if (has_contexts(mode)) {
    a.mov(place::rax, rax);
    a.mov(rax, place::inlined_context(call.depth), dword);
    a.mov(frame_context, rax, dword);
    a.mov(rax, place::rax);
  }
  emit_activation(a, Alu::sub, call.arc, mode);
  emit_call_ahead(a, call.arc, call.return_address, mode, onward);
}

void emit_tail_call(Assembler& a, Slot arc, Mode mode) {
  a.alu_constant(Alu::cmp, in_gs(arc_info(arc).function), 0, dword);
  const FarLabel is_active = a.skip_far_if(Condition::not_equal);
  emit_tail_frame(a, arc, mode);
  a.bind(is_active);
  if (has_contexts(mode)) emit_enter_context(a, context_key(arc, true), nullptr);
}

void emit_frame(Assembler& a, Slot arc, Mode mode) {
  emit_enter_shadow_stack(a, mode);
  a.push_constant(static_cast<int32_t>(arc));
  a.push(top_register);
  emit_activation(a, Alu::sub, arc, mode);
  if (has_contexts(mode)) emit_enter_context(a, context_key(arc, false), &frame_context);
}

CodeOffset emit_continuation(Assembler& a, Slot arc, uint64_t return_address, Mode mode,
                             bool are_flags_live) {
  const uint8_t* on_mismatch = are_flags_live ? return_restoring_flags : return_to_engine;
  emit_save_flags_if(a, are_flags_live);
  a.alu(Alu::cmp, top_register, frame_stack_pointer);
  a.jump_if(Condition::not_equal, on_mismatch);
  // With the stack pointer checked, the low half of the address is proof enough.
  a.alu_constant(Alu::cmp, at(top_register), static_cast<int32_t>(return_address), dword);
  const CodeOffset guard = emit_guard(a, on_mismatch);
  if (has_contexts(mode)) emit_leave_context(a, frame_context);
  emit_activation(a, Alu::add, arc, mode);
  a.alu_constant(Alu::add, rsp, rest_of_frame);
  a.alu_constant(Alu::add, top_register, sizeof return_address);
  emit_leave_shadow_stack(a, mode);
  emit_restore_flags_if(a, are_flags_live);
  return guard;
}

void emit_called_entry(Assembler& a, Mode mode) { emit_leave_shadow_stack(a, mode); }

void emit_return(Assembler& a, Mode mode) {
  emit_enter_shadow_stack(a, mode);
  a.ret();
}

void emit_call_exit(Assembler& a, Exit exit, Mode mode) {
  align_for_patching(a, 1);
  a.call(store.cold.position());
  exit.link = store.offset_of(a.position()) - 4;
  exit.stub = store.offset_of(store.cold.position());
  exit.is_in_call = true;
  emit_called_entry(store.cold, mode);
  add_exit(exit);
}

void emit_call_ahead(Assembler& a, Slot arc, uint64_t return_address, Mode mode,
                     const Exit& onward) {
  const FarLabel entry = a.call_ahead();
  emit_continuation(a, arc, return_address, mode, live_flags_at(return_address) != 0);
  emit_exit(a, exit_to(return_address, onward));
  a.bind(entry);
  emit_called_entry(a, mode);
}

Exit exit_to(uint64_t return_address, Exit onward) {
  onward.way = {.target = return_address, .kind = WayKind::local};
  return onward;
}

}  // namespace tally::engine
