#include "engine/translate/recovery.h"

#include <algorithm>
#include <span>

#include "engine/sim/cache_model.h"
#include "engine/translate/code_store.h"
#include "engine/translate/places.h"

namespace tally::engine {

using namespace x86;

namespace {

// The program's instruction that a place in translated code belongs to.
struct Whereabouts {
  const Trace* trace = nullptr;
  const TraceBlock* block = nullptr;
  const Step* step = nullptr;
  size_t index = 0;  // in the block
  uint64_t address = 0;
  size_t offset = 0;  // in the trace's code
};

Whereabouts find_step(uint64_t host) {
  const CodeOffset offset = store.offset_of(pointer(host));
  const Trace* trace =
      std::partition_point(store.traces.begin(), store.traces.end(),
                           [&](const Trace& each) { return each.body <= offset; }) -
      1;
  Whereabouts found;
  if (offset - trace->body >= trace->code_size) return found;
  const Step* step = &store.steps[trace->first_step];
  uint64_t address = trace->start;
  for (const TraceBlock& block : std::span(&store.blocks[trace->first_block], trace->block_count)) {
    for (size_t index = 0; index < block.step_count; ++index, address += step++->length) {
      if (step->offset > offset - trace->body) return found;
      found = {trace, &block, step, index, address, offset - trace->body};
    }
  }
  return found;
}

void take_registers(Thread& thread, const mcontext_t& context, const Trace& trace,
                    bool r11_is_programs) {
  RegisterSet at_home = r11_is_programs ? 0 : bit(ticks_register);
  if (takes_scratch_registers(trace.is_counting)) at_home |= bit(scratch_a) | bit(scratch_b);
  for (size_t reg = 0; reg < 16; ++reg) {
    if ((at_home >> reg & 1) == 0) thread.registers[reg] = context.gregs[context_index[reg]];
  }
  if (!r11_is_programs) thread.ticks = context.gregs[REG_R11];
  constexpr uint64_t resume_flag = 1 << 16;
  thread.flags = context.gregs[REG_EFL] & ~(trap_flag | resume_flag);
}

// Leaves the block counted as entered, and cut before instruction `ran`.
void settle_counts(Thread& thread, const Whereabouts& where, size_t ran) {
  const TraceBlock& block = *where.block;
  if (block.counter == 0) return;
  const bool is_counted = where.offset >= block.counted_at;
  if (!is_counted) ++thread.counter(block.counter);
  if (where.offset >= block.ticked_at) thread.ticks -= block.step_count + block.plt_instructions;
  thread.ticks += ran;
  if (ran < block.step_count) thread.cut = {block.counter, static_cast<uint32_t>(ran)};

  const Step* first = where.step - where.index;
  for (size_t index = is_counted ? ran : 0; index < (is_counted ? block.step_count : ran);
       ++index) {
    const int64_t sign = is_counted ? -1 : 1;
    thread.total(recording::data_reads) += sign * first[index].reads;
    thread.total(recording::data_writes) += sign * first[index].writes;
  }
  if (!is_counted || ran == block.step_count) return;
  if (block.plt_instructions != 0 && settings.simulates_caches)
    --thread.total(recording::data_reads);
  if (block.branch_event != recording::instructions) --thread.total(block.branch_event);
}

// What is left of a call's translation when its push faults: a direct or an indirect call.
bool is_at_call(const Step& step, const uint8_t* host) {
  return step.is_call && (*host == 0xff || *host == 0xe8 || *host == 0x2e);
}

void undo_call_setup(Thread& thread, const uint8_t* host) {
  if (*host == 0xff) return unspill_rax_and_flags(thread);
  thread.registers[rax] = thread.spilled_rax;
  thread.ticks = CallStack(thread).next().start[0];
}

bool is_at_repeated_instruction(const Whereabouts& where, const uint8_t* host) {
  return where.step->is_repeated &&
         std::equal(host, host + where.step->length, pointer(where.address));
}

}  // namespace

void unspill_rax_and_flags(Thread& thread) {
  constexpr uint64_t overflow_flag = 0x800;
  const uint64_t saved = thread.spilled_flags;
  thread.flags = (thread.flags & ~uint64_t{status_flags}) | (saved >> 8 & 0xff & status_flags) |
                 ((saved & 1) != 0 ? overflow_flag : 0);
  thread.registers[rax] = thread.spilled_rax;
}

bool recover_state(Thread& thread, const mcontext_t& context, Interruption interruption) {
  const uint8_t* host = pointer(context.gregs[REG_RIP]);
  const bool has_run = interruption == Interruption::trap;
  const Whereabouts where = find_step(address_of(host) - (has_run ? 1 : 0));
  if (where.step == nullptr) return false;
  const Step& step = *where.step;
  // A long rep instruction is interrupted in its middle, much as if it had faulted.
  const bool is_repeating = is_at_repeated_instruction(where, host);
  const bool is_inside = interruption != Interruption::asynchronous || is_repeating;
  if (!is_inside && (where.offset != step.offset || !step.is_boundary)) return false;

  const bool is_pushing = is_inside && is_at_call(step, host);
  if (is_repeating && takes_scratch_registers(where.trace->is_counting)) {
    simulate_interrupted_string(thread, context);
  }
  take_registers(
      thread, context, *where.trace,
      is_inside ? step.r11_is_programs_inside && !is_pushing : step.r11_is_programs_at_start);
  if (is_pushing) undo_call_setup(thread, host);
  if (is_inside && step.scratch != no_register) thread.registers[step.scratch] = thread.spilled_rcx;
  thread.pc = where.address + (has_run ? step.length : 0);
  settle_counts(thread, where, where.index + (has_run ? 1 : 0));
  return true;
}

}  // namespace tally::engine
