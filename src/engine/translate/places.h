#pragma once

// Where translated code keeps things, and the short sequences that all emitters use.

#include "engine/calls/call_stack.h"
#include "x86/assembler.h"

namespace tally::engine {

constexpr x86::Reg ticks_register = x86::r11;
// Free for the simulation's use at all times; the program's values are in Thread::registers.
constexpr x86::Reg scratch_a = x86::r10;
constexpr x86::Reg scratch_b = x86::r9;

inline bool takes_scratch_registers(bool is_counting) {
  return is_counting && settings.simulates();
}

namespace place {

constexpr x86::Mem in_thread(size_t offset) {
  return x86::in_gs(THREAD_START + static_cast<int64_t>(offset));
}
constexpr x86::Mem home_of(x86::Reg reg) { return in_thread(reg * sizeof(uint64_t)); }
constexpr x86::Mem running_total(size_t event) {
  return in_thread(offsetof(Thread, running) + (event - 1) * sizeof(uint64_t));
}
constexpr x86::Mem deferred_address(uint64_t index) {
  return in_thread(offsetof(Thread, deferred_addresses) + index * sizeof(uint64_t));
}

constexpr x86::Mem ticks = in_thread(offsetof(Thread, ticks));
constexpr x86::Mem exit = in_thread(offsetof(Thread, exit));
constexpr x86::Mem rax = in_thread(offsetof(Thread, spilled_rax));
constexpr x86::Mem rcx = in_thread(offsetof(Thread, spilled_rcx));
constexpr x86::Mem rsp = in_thread(offsetof(Thread, spilled_rsp));
constexpr x86::Mem flags = in_thread(offsetof(Thread, spilled_flags));
constexpr x86::Mem target = in_thread(offsetof(Thread, target));
constexpr x86::Mem helper_stack = in_thread(offsetof(Thread, helper_stack));
constexpr x86::Mem helper_argument = in_thread(offsetof(Thread, helper_argument));
constexpr x86::Mem helper_address = in_thread(offsetof(Thread, helper_address));
constexpr x86::Mem stack_before_load = in_thread(offsetof(Thread, stack_before_load));
constexpr x86::Mem stack_after_load = in_thread(offsetof(Thread, stack_after_load));
constexpr x86::Mem fs_base = in_thread(offsetof(Thread, fs_base));
constexpr x86::Mem gs_base = in_thread(offsetof(Thread, gs_base));
constexpr x86::Mem top_frame = x86::in_gs(offsetof(recording::ThreadSlab, top));
constexpr x86::Mem context = x86::in_gs(offsetof(recording::ThreadSlab, context));

}  // namespace place

// Leaves rax free.
inline void emit_spill_rax_and_flags(x86::Assembler& a) {
  a.mov(place::rax, x86::rax);
  a.flags_to_ax();
  a.mov(place::flags, x86::rax, x86::dword);
}

// Changes rax.
inline void emit_restore_flags(x86::Assembler& a) {
  a.mov(x86::rax, place::flags, x86::dword);
  a.flags_from_ax();
}

// Leaves the flags alone.
inline void emit_add_through(x86::Assembler& a, x86::Reg scratch, const x86::Mem& value,
                             int32_t amount, x86::Width width = x86::qword) {
  a.mov(scratch, value, width);
  a.lea(scratch, x86::at(scratch, amount), width);
  a.mov(value, scratch, width);
}

// Calls on the helper stack, since the program's must not be written.
template <typename Target>
void emit_call_aside(x86::Assembler& a, const Target& target) {
  a.mov(place::rsp, x86::rsp);
  a.mov(x86::rsp, place::helper_stack);
  a.call(target);
  a.mov(x86::rsp, place::rsp);
}

}  // namespace tally::engine
