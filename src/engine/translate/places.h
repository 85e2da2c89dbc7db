#pragma once

// Where translated code keeps things, and the short sequences that all emitters use.

#include "engine/thread.h"
#include "x86/assembler.h"

namespace tally::engine {

// The registers that the engine takes. The program's values of them are in Thread::registers, until
// they are lent back to code that uses them; the engine's are then in Thread::top and
// Thread::ticks.
constexpr x86::Reg top_register = x86::r10;    // the top of the shadow stack
constexpr x86::Reg ticks_register = x86::r11;  // only while counting
// Simulation wants two that are free at all times, and so keeps the top in memory.
constexpr x86::Reg scratch_a = x86::r10;
constexpr x86::Reg scratch_b = x86::r9;

// Code that counts, and code that does not, each have their own translations.
struct Mode {
  bool is_counting;

  bool is_simulating() const { return is_counting && settings.simulates(); }
  x86::RegisterSet taken() const {
    return bit(top_register) | (is_counting ? bit(ticks_register) : 0) |
           (is_simulating() ? bit(scratch_b) : 0);
  }
};

namespace place {

constexpr x86::Mem in_thread(size_t offset) {
  return x86::in_gs(THREAD_START + static_cast<int64_t>(offset));
}
constexpr x86::Mem home_of(x86::Reg reg) { return in_thread(reg * sizeof(uint64_t)); }
constexpr x86::Mem running_total(size_t event) {
  return in_thread(offsetof(Thread, running) + (event - 1) * sizeof(uint64_t));
}
constexpr x86::Mem inlined_stack_pointer(size_t depth) {
  return in_thread(offsetof(Thread, inlined_stack_pointers) + depth * sizeof(uint64_t));
}
constexpr x86::Mem inlined_context(size_t depth) {
  return in_thread(offsetof(Thread, inlined_contexts) + depth * sizeof(Slot));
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
constexpr x86::Mem helper_stack = in_thread(offsetof(Thread, helper_stack));
constexpr x86::Mem helper_argument = in_thread(offsetof(Thread, helper_argument));
constexpr x86::Mem helper_address = in_thread(offsetof(Thread, helper_address));
constexpr x86::Mem stack_before_load = in_thread(offsetof(Thread, stack_before_load));
constexpr x86::Mem stack_after_load = in_thread(offsetof(Thread, stack_after_load));
constexpr x86::Mem fs_base = in_thread(offsetof(Thread, fs_base));
constexpr x86::Mem gs_base = in_thread(offsetof(Thread, gs_base));
constexpr x86::Mem top = in_thread(offsetof(Thread, top));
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

// Around code that changes the flags, if they are live.
inline void emit_save_flags_if(x86::Assembler& a, bool are_live) {
  if (!are_live) return;
  emit_spill_rax_and_flags(a);
  a.mov(x86::rax, place::rax);
}
inline void emit_restore_flags_if(x86::Assembler& a, bool are_live) {
  if (!are_live) return;
  a.mov(place::rax, x86::rax);
  emit_restore_flags(a);
  a.mov(x86::rax, place::rax);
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
