#include "engine/translate/context_emitter.h"

#include "engine/calls/context_tree.h"
#include "engine/translate/helpers.h"

namespace tally::engine {

using namespace x86;

namespace {

constexpr Mem self_in_rax = in_gs(offsetof(recording::ContextNode, self), rax);

// More totals than the ticks are left to a helper.
bool switches_in_line() { return settings.event_count() == 1; }

void emit_enter_by_helper(Assembler& a, Slot key) {
  a.mov_constant(place::helper_argument, static_cast<int32_t>(key));
  emit_helper_call(a, Helper::enter_context);
}

// From the context in rax to the one at `next`.
void emit_switch(Assembler& a, const Mem& next) {
  a.alu(Alu::add, self_in_rax, ticks_register);
  a.mov(rax, next, dword);
  a.mov(place::context, rax, dword);
  a.alu(Alu::sub, self_in_rax, ticks_register);
}

}  // namespace

void emit_enter_context(Assembler& a, Slot key, const Mem* saved) {
  a.mov(place::rax, rax);
  a.mov(rax, place::context, dword);
  if (saved != nullptr) a.mov(*saved, rax, dword);
  if (switches_in_line()) {
    const int64_t cached = CachedContext::offset_for(key);
    a.alu_constant(Alu::cmp, in_gs(cached, rax), static_cast<int32_t>(key), dword);
    a.jump_if(Condition::not_equal, store.cold.position());
    emit_switch(a, in_gs(cached + int64_t{offsetof(CachedContext, node)}, rax));
    emit_enter_by_helper(store.cold, key);
    store.cold.jmp(a.position());
  } else {
    emit_enter_by_helper(a, key);
  }
  a.mov(rax, place::rax);
}

void emit_leave_context(Assembler& a, const Mem& saved) {
  if (!switches_in_line()) {
    a.mov(scratch_b, saved, dword);
    a.mov(place::helper_argument, scratch_b);
    return emit_helper_call(a, Helper::switch_context);
  }
  a.mov(place::rax, rax);
  a.mov(rax, place::context, dword);
  emit_switch(a, saved);
  a.mov(rax, place::rax);
}

}  // namespace tally::engine
