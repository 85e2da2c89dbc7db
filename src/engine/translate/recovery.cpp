#include "engine/translate/recovery.h"

#include <algorithm>

#include "engine/sim/cache_model.h"
#include "engine/translate/counters.h"

namespace tally::engine {

using namespace x86;

namespace {

// The program's instruction that a place in translated code belongs to.
struct Whereabouts {
  const Trace* trace = nullptr;
  const TraceBlock* block = nullptr;
  const Step* step = nullptr;
  uint64_t address = 0;
};

// Instructions that need no code share their place with the next one. `wants_boundary` prefers one
// of those, lest a loop of nothing else never reach a boundary.
Whereabouts find_step(const uint8_t* host, bool wants_boundary) {
  const Trace* trace = store.trace_around(host);
  Whereabouts found;
  if (trace == nullptr) return found;
  const Step* step = &store.steps[trace->first_step];
  for (const TraceBlock& block : trace->blocks()) {
    uint64_t address = block.start;
    for (size_t index = 0; index < block.step_count; ++index, address += step++->length) {
      if (store.at(trace->body + step->offset) > host) return found;
      const bool has_boundary = wants_boundary && found.step != nullptr &&
                                found.step->is_boundary &&
                                store.at(trace->body + found.step->offset) == host;
      if (!has_boundary || step->is_boundary || step->is_repeated)
        found = {trace, &block, step, address};
    }
  }
  return found;
}

bool is_at_repeated_instruction(const Whereabouts& where, const uint8_t* host) {
  return where.step->is_repeated &&
         std::equal(host, host + where.step->length, pointer(where.address));
}

void take_context(Thread& thread, const mcontext_t& context) {
  for (size_t reg = 0; reg < 16; ++reg) {
    const bool is_switched = reg >= r9 && reg <= r11;
    (is_switched ? thread.switched[reg - r9] : thread.registers[reg]) =
        context.gregs[context_index[reg]];
  }
  constexpr uint64_t resume_flag = 1 << 16;
  thread.flags = context.gregs[REG_EFL] & ~(trap_flag | resume_flag);
}

}  // namespace

void take_registers(Thread& thread, RegisterSet lent) {
  const Mode mode{thread.is_counting};
  for (const Reg reg : {r9, r10, r11}) {
    const uint64_t value = thread.switched[reg - r9];
    if ((mode.taken() & ~lent & bit(reg)) == 0) {
      thread.registers[reg] = value;
    } else if (reg == ticks_register) {
      thread.ticks = value;
    } else if (!mode.is_simulating()) {
      thread.top = pointer<Frame>(value);
    }
  }
}

void give_registers(Thread& thread, RegisterSet lent) {
  const RegisterSet kept = Mode{thread.is_counting}.taken() & ~lent;
  for (const Reg reg : {r9, r10, r11}) {
    const uint64_t own = reg == ticks_register ? thread.ticks : address_of(thread.top);
    thread.switched[reg - r9] = (kept & bit(reg)) != 0 ? own : thread.registers[reg];
  }
}

void unspill_flags(Thread& thread) {
  constexpr uint64_t overflow_flag = 0x800;
  const uint64_t saved = thread.spilled_flags;
  thread.flags = (thread.flags & ~uint64_t{status_flags}) | (saved >> 8 & 0xff & status_flags) |
                 ((saved & 1) != 0 ? overflow_flag : 0);
}

bool recover_state(Thread& thread, const mcontext_t& context, Interruption interruption) {
  const uint8_t* host = pointer(context.gregs[REG_RIP]);
  const bool has_run = interruption == Interruption::trap;
  const Whereabouts where =
      find_step(host - (has_run ? 1 : 0), interruption == Interruption::asynchronous);
  if (where.step == nullptr) return false;
  const Trace& trace = *where.trace;
  const Step& step = *where.step;
  // A long rep instruction is interrupted in its middle, much as if it had faulted.
  const bool is_repeating = is_at_repeated_instruction(where, host);
  const bool is_inside = interruption != Interruption::asynchronous || is_repeating;
  if (!is_inside && (host != store.at(trace.body + step.offset) || !step.is_boundary)) return false;

  if (is_repeating && Mode{trace.is_counting}.is_simulating())
    simulate_interrupted_string(thread, context);
  take_context(thread, context);
  // An instruction that has not run has left what it borrowed at home.
  if (is_inside && step.borrows_ticks) thread.switched[ticks_register - r9] = thread.ticks;
  take_registers(thread, trace.lent);
  if (is_inside && step.scratch != no_register) thread.registers[step.scratch] = thread.spilled_rcx;
  thread.exit = 0;
  thread.pc = where.address + (has_run ? step.length : 0);

  const Step* steps = &store.steps[trace.first_step];
  const recording::Path path{trace.record, where.block->counted_steps,
                             static_cast<uint8_t>(&step - steps + (has_run ? 1 : 0))};
  thread.cut = {true, where.block->inlined, path, progress_of(steps, path)};
  return true;
}

}  // namespace tally::engine
