#include "engine/translate/call_emitter.h"

#include "engine/calls/context_tree.h"
#include "engine/translate/helpers.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;
using recording::ArcCosts;
using recording::ContextNode;

namespace {

// Fields of the frame that rax points at, and of the one after it.
Mem this_frame(size_t field) { return at(rax, static_cast<int64_t>(field)); }
Mem next_frame(size_t field) { return at(rax, frame_size() + static_cast<int64_t>(field)); }

constexpr size_t frame_stack_pointer = offsetof(Frame, stack_pointer);
constexpr size_t frame_resume = offsetof(Frame, resume);
constexpr size_t frame_arc = offsetof(Frame, arc);
constexpr size_t frame_function = offsetof(Frame, function);
constexpr size_t frame_context = offsetof(Frame, context);
constexpr size_t frame_start = offsetof(Frame, start);
constexpr int64_t arc_inclusive = offsetof(ArcCosts, inclusive);
constexpr int64_t node_self = offsetof(ContextNode, self);

bool has_more_events() { return settings.event_count() > 1; }
bool keeps_contexts() { return settings.most_contexts != 0; }

// Copies the running totals after the first to the frame after rax. Only code that simulates calls
// it; see CallStack::start_counting. Wider moves would stall on the totals' recent updates.
void emit_save_totals(Assembler& a) {
  for (size_t event = 1; event < settings.event_count(); ++event) {
    a.mov(scratch_a, place::running_total(event));
    a.mov(next_frame(frame_start + event * 8), scratch_a);
  }
  a.ret();
}

// Adds what those totals have grown by to the arc of the frame at rax.
void emit_charge_totals(Assembler& a) {
  a.alu(Alu::cmp, ticks_register, this_frame(frame_start));
  const Label has_counted = a.skip_if(Condition::not_equal);
  a.ret();
  a.bind(has_counted);
  a.mov(place::helper_argument, rcx);
  a.mov(place::rsp, rdx);
  a.mov(rcx, this_frame(frame_arc), dword);
  for (size_t event = 1; event < settings.event_count(); ++event) {
    a.mov(rdx, place::running_total(event));
    a.alu(Alu::sub, rdx, this_frame(frame_start + event * 8));
    a.alu(Alu::add, in_gs(arc_inclusive + static_cast<int64_t>(event) * 8, rcx), rdx);
  }
  a.mov(rdx, place::rsp);
  a.mov(rcx, place::helper_argument);
  a.ret();
}

// Makes the node in `to` the current context. `from` holds the old one.
void emit_switch_context(Assembler& a, Reg from, Reg to) {
  a.alu(Alu::add, in_gs(node_self, from), ticks_register);
  a.alu(Alu::sub, in_gs(node_self, to), ticks_register);
  a.mov(place::context, to, dword);
}

void emit_enter_context_by_helper(Assembler& a, Slot key) {
  a.mov_constant(place::helper_argument, static_cast<int32_t>(key));
  emit_helper_call(a, Helper::enter_context);
}

// Expects the new frame in rax, which it changes, as it does the flags.
void emit_enter_context(Assembler& a, Slot function) {
  a.mov(place::rcx, rcx);
  a.mov(rcx, place::context, dword);
  a.mov(this_frame(frame_context), rcx, dword);
  if (has_more_events()) {
    emit_enter_context_by_helper(a, function);
  } else {
    const uint8_t* miss = store.cold.position();
    a.mov(rax, rcx, dword);
    a.shr(rax, 1, dword);
    a.alu_constant(Alu::add, rax, static_cast<int32_t>(context_salt(function)), dword);
    a.alu_constant(Alu::and_, rax, context_bucket_mask, dword);
    a.mov(rax, in_gs(thread_area::context_buckets, rax), dword);
    a.alu(Alu::cmp, rcx, in_gs(offsetof(ContextNode, parent), rax), dword);
    a.jump_if(Condition::not_equal, miss);
    a.alu_constant(Alu::cmp, in_gs(offsetof(ContextNode, function), rax),
                   static_cast<int32_t>(function), dword);
    a.jump_if(Condition::not_equal, miss);
    emit_switch_context(a, rcx, rax);
    emit_enter_context_by_helper(store.cold, function);
    store.cold.jmp(a.position());
  }
  a.mov(rcx, place::rcx);
}

// Goes back to the context that the frame at rax was opened in. Changes rcx and the flags.
void emit_leave_context(Assembler& a) {
  if (has_more_events()) {
    a.mov(rcx, this_frame(frame_context), dword);
    a.mov(place::helper_argument, rcx);
    return emit_helper_call(a, Helper::switch_context);
  }
  a.mov(rcx, place::context, dword);
  a.alu(Alu::add, in_gs(node_self, rcx), ticks_register);
  a.mov(rcx, this_frame(frame_context), dword);
  a.alu(Alu::sub, in_gs(node_self, rcx), ticks_register);
  a.mov(place::context, rcx, dword);
}

// Pops the frame at rax, and charges its arc if that was the function's outermost activation.
// Changes rax, the flags, and the word below the stack pointer, where the return address was.
void emit_close_frame(Assembler& a, const CallSite& call, bool leaves_context) {
  const bool needs_rcx = call.arc == 0 || leaves_context;
  a.alu_constant(Alu::sub, place::top_frame, frame_size());
  if (needs_rcx) a.mov(place::rcx, rcx);
  if (leaves_context) emit_leave_context(a);
  if (call.arc == 0) a.mov(rcx, this_frame(frame_function), dword);
  a.dec(call.arc == 0 ? in_gs(0, rcx) : in_gs(call.function), dword);
  const Label nested = a.skip_if(Condition::not_equal);
  if (has_more_events()) a.call(store.routines.charge_totals);
  if (call.arc == 0) a.mov(rcx, this_frame(frame_arc), dword);
  a.mov(rax, this_frame(frame_start));
  a.alu(Alu::sub, rax, ticks_register);
  a.alu(Alu::sub, call.arc == 0 ? in_gs(arc_inclusive, rcx) : in_gs(call.arc + arc_inclusive), rax);
  a.bind(nested);
  if (needs_rcx) a.mov(rcx, place::rcx);
}

void emit_mark_tail_call(Assembler& a, Reg stack_pointer) {
  a.encode(0x0fba, 5, stack_pointer, qword);  // bts
  a.raw(63);
}

// A continuation comes here if the stack pointer is not its frame's. That of a tail call is
// closed, and the return tried again on the frame before.
void emit_return_from_tail_call(Assembler& a) {
  a.mov(place::rcx, rcx);
  a.mov(rcx, rsp);
  emit_mark_tail_call(a, rcx);
  a.alu(Alu::cmp, rcx, this_frame(frame_stack_pointer));
  a.mov(rcx, place::rcx);
  a.jump_if(Condition::not_equal, return_to_engine);
  emit_close_frame(a, {}, false);
  a.mov(rax, place::top_frame);
  a.jmp(this_frame(frame_resume));
}

}  // namespace

void emit_call_routines() {
  Assembler& a = store.hot;
  Routines& routines = store.routines;
  // The program's r9 and r10 may be at home or in the registers, which only the thread knows.
  return_to_engine = a.position();
  const uint32_t exit = add_exit({.kind = ExitKind::ret});
  if (settings.simulates()) {
    const uint32_t simulating_exit = add_exit({.kind = ExitKind::ret, .is_counting = true});
    a.movzx_byte(rax, place::in_thread(offsetof(Thread, is_counting)));
    a.alu_constant(Alu::cmp, rax, 0, dword);
    a.jump_if(Condition::not_equal, store.at(store.exits[simulating_exit].stub));
  }
  a.jmp(store.at(store.exits[exit].stub));

  routines.save_totals = a.position();
  emit_save_totals(a);
  routines.charge_totals = a.position();
  emit_charge_totals(a);
  routines.return_from_tail_call = a.position();
  emit_return_from_tail_call(a);
}

void emit_call_setup(Assembler& a, const CallSite& call) {
  a.mov(rax, place::top_frame);
  a.mov(next_frame(frame_start), ticks_register);
  a.mov_constant(next_frame(frame_arc), static_cast<int32_t>(call.arc), dword);
  if (call.function != 0) {
    a.mov_constant(next_frame(frame_function), static_cast<int32_t>(call.function), dword);
  }
  a.mov_constant(ticks_register, call.return_address);
}

void emit_called_entry(Assembler& a, Slot function, bool is_counting, bool are_flags_live) {
  a.pop(next_frame(frame_resume));
  a.mov(next_frame(frame_stack_pointer), rsp);
  if (takes_scratch_registers(is_counting)) a.call(store.routines.save_totals);
  a.push(ticks_register);
  a.lea(rax, next_frame(0));
  a.mov(place::top_frame, rax);
  if (are_flags_live) {
    emit_add_through(a, ticks_register, in_gs(function), 1, dword);
  } else {
    a.inc(in_gs(function), dword);
  }
  a.mov(ticks_register, this_frame(frame_start));
  if (keeps_contexts()) {
    if (are_flags_live) {
      a.flags_to_ax();
      a.mov(place::flags, rax, dword);
      a.mov(rax, place::top_frame);
    }
    emit_enter_context(a, function);
    if (are_flags_live) emit_restore_flags(a);
  }
  a.mov(rax, place::rax);
}

void emit_return(Assembler& a) {
  a.mov(rax, place::top_frame);
  a.push(this_frame(frame_resume));
  a.ret();
}

CodeOffset emit_continuation(Assembler& a, const CallSite& call, bool are_flags_live) {
  // With the stack pointer checked too, the low half of the address is proof enough.
  a.alu_constant(Alu::cmp, place::target, static_cast<int32_t>(call.return_address), dword);
  align_for_patching(a, 2);
  a.jump_if(Condition::not_equal, return_to_engine);
  const CodeOffset guard = store.offset_of(a.position()) - 4;
  a.alu(Alu::cmp, rsp, this_frame(frame_stack_pointer));
  a.jump_if(Condition::not_equal, store.routines.return_from_tail_call);
  emit_close_frame(a, call, keeps_contexts());
  if (are_flags_live) emit_restore_flags(a);
  a.mov(rax, place::rax);
  return guard;
}

void emit_edge_lookup(Assembler& a, const IndirectSite& site, bool is_call) {
  a.mov(rax, rcx, dword);
  a.alu(Alu::and_, rax, near_code(&site.mask), dword);
  a.alu(Alu::add, rax, near_code(&site.table));
  is_call ? a.call(at(rax)) : a.jmp(at(rax));
}

CodeOffset emit_edge_guard(Assembler& a, uint64_t target, const uint8_t* on_mismatch) {
  if (target <= INT32_MAX) {
    a.alu_constant(Alu::cmp, rcx, static_cast<int32_t>(target));
  } else {
    a.mov_constant(rax, target);
    a.alu(Alu::cmp, rcx, rax);
  }
  align_for_patching(a, 2);
  a.jump_if(Condition::not_equal, on_mismatch);
  return store.offset_of(a.position()) - 4;
}

void emit_tail_call(Assembler& a, Slot arc, bool is_counting) {
  const Slot function = arc_info(arc).function;
  if (is_counting) a.inc(in_gs(arc));
  // An active function is charged by its outer frame, so a chain of tail calls stays short.
  a.alu_constant(Alu::cmp, in_gs(function), 0, dword);
  a.jump_if(Condition::not_equal, a.position());
  const CodeOffset if_active = store.offset_of(a.position()) - 4;
  a.mov(rax, place::top_frame);
  a.mov(next_frame(frame_start), ticks_register);
  a.mov(rcx, this_frame(frame_resume));
  a.mov(next_frame(frame_resume), rcx);
  a.mov(rcx, this_frame(frame_stack_pointer));
  emit_mark_tail_call(a, rcx);
  a.mov(next_frame(frame_stack_pointer), rcx);
  a.mov_constant(rcx, uint64_t{function} << 32 | arc);
  a.mov(next_frame(frame_arc), rcx);
  if (keeps_contexts()) {
    a.mov(rcx, place::context, dword);
    a.mov(next_frame(frame_context), rcx, dword);
  }
  if (takes_scratch_registers(is_counting)) emit_call_aside(a, store.routines.save_totals);
  a.alu_constant(Alu::add, place::top_frame, frame_size());
  a.inc(in_gs(function), dword);
  redirect(if_active, a.position());
  if (keeps_contexts()) emit_enter_context_by_helper(a, function + ContextNode::by_tail_call);
}

}  // namespace tally::engine
