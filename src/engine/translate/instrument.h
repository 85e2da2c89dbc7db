#pragma once

// An instrument adds code to the traces that count, to watch what their instructions do. A new one
// is a class in a file of its own, and a line in instrument.cpp.
//
// Its code may change `scratch_a` and `scratch_b`, and the flags where they are dead. The ticks
// register is not yet up to date: see Moment::ahead.

#include "engine/translate/trace_plan.h"

namespace tally::engine {

// The counters that the instruments of one trace have taken, in the order of their slots.
struct MissSlots {
  Slot first = 0;
  size_t count = 0;
  recording::MissSlot slots[TracePlan::longest_trace * 26];

  // Returns the first of a counter for each event.
  Slot take(size_t instruction, std::initializer_list<recording::CountedEvent> events);
};

// One instruction of the trace.
struct Moment {
  const PlannedBlock& block;
  size_t index;   // in the block
  size_t number;  // in the trace
  size_t ahead;   // the instructions before it that the ticks register lacks

  const x86::PlacedInstruction& instruction() const { return block.instructions[index]; }
};

class Instrument {
public:
  virtual void begin_trace(x86::Assembler& a, MissSlots& slots) {
    code_ = &a;
    slots_ = &slots;
  }
  virtual void before(const Moment& /*moment*/, bool /*are_flags_dead*/) {}
  virtual void after(const Moment& /*moment*/) {}

  // It may put work off within a block. No signal is delivered until it has caught up.
  virtual bool is_behind() const { return false; }
  virtual void catch_up(bool /*are_flags_dead*/) {}

  // Whether it has code for each side of a conditional branch.
  virtual bool watches_branches() const { return false; }
  virtual void on_branch(const Moment& /*moment*/, bool /*is_taken*/, bool /*are_flags_dead*/) {}
  // The flags are dead. A target of 0 is in rcx.
  virtual void on_indirect_branch(const Moment& /*moment*/, uint64_t /*target*/) {}

protected:
  ~Instrument() = default;

  x86::Assembler* code_ = nullptr;
  MissSlots* slots_ = nullptr;
};

// Those that the settings ask for. This also emits the routines that they share.
void start_instruments();
std::span<Instrument* const> instruments();

struct AccessCounts {
  uint8_t reads = 0;
  uint8_t writes = 0;
};
// Those that happen every time that the instruction runs; none unless caches are simulated.
AccessCounts fixed_accesses(const x86::Instruction& instruction);

}  // namespace tally::engine
