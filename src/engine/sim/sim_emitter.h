#pragma once

// Adds the simulation to a trace: see cache_model.h and predictor_emitter.cpp for the models.
//
// A run of pushes or of pops spans at most two lines, so only its first and last are checked.
//
// Checks change the flags. Where those are live, an access's address is put aside and checked, in
// the same order, at the next place where they are dead or at the end of the block.

#include "engine/translate/block_log.h"

namespace tally::engine {

void emit_sim_routines();

class SimEmitter {
public:
  explicit SimEmitter(x86::Assembler& a) : a_(a) {}

  void begin_block(const PlannedBlock& block, bool is_simulating);
  const MissSlots& misses() const { return misses_; }
  bool has_deferred() const { return deferred_count_ != 0 || stack_run_ > 1; }

  // Adds the block's reads, writes and branch to the running totals. `scratch` is as for its
  // counter.
  void emit_fixed_counts(x86::Reg scratch, TraceBlock& record);
  void emit_before(size_t index, bool are_flags_dead);
  void emit_after(size_t index);
  void emit_deferred(bool are_flags_dead);

  void emit_branch_outcome(bool is_taken, bool are_flags_live);
  // Expects the target in rcx, and the flags spilled.
  void emit_indirect_outcome();

private:
  struct Check {
    uint64_t address;  // of a fetch; for deferred data, the index of its place in the Thread
    Slot misses;
    uint16_t size;
    int16_t stamp;
    recording::CountedEvent event;
    bool skips_first_line;
    uint8_t unchecked;
  };

  Slot take_slots(size_t index, std::initializer_list<recording::CountedEvent> events);
  int16_t stamp_of(size_t index, size_t access) const;
  bool continues_stack_run(size_t index) const;
  void emit_accesses(size_t index, bool are_flags_dead);
  void add_check(const Check& check, bool are_flags_dead);
  void emit_address(const x86::PlacedInstruction& instruction, x86::Access access);
  void emit_fetch_check(const Check& check);
  void emit_data_check(const Check& check);
  void emit_miss_site(const Check& check);
  void emit_string_start(size_t index);
  void emit_vector_access(size_t index);

  x86::Assembler& a_;
  const PlannedBlock* block_ = nullptr;
  MissSlots misses_;
  uint64_t fetched_line_ = 0;  // by the previous instruction, if that is known
  uint8_t stack_run_ = 0;      // the pushes or pops so far of a run that goes on
  Slot mispredictions_ = 0;
  Check deferred_[sizeof Thread::deferred_addresses / sizeof(uint64_t)];
  size_t deferred_count_ = 0;
};

}  // namespace tally::engine
