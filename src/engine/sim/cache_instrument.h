#pragma once

// Checks each fetch and access against the first-level caches of cache_model.h.
//
// A run of pushes or of pops spans at most two lines, so only its first and last are checked. An
// access to the same place as the one before is not checked at all.
//
// Checks change the flags. Where those are live, an access's address is put aside and checked, in
// the same order, at the next place where they are dead or at the end of the block.

#include <optional>

#include "engine/sim/cache_model.h"
#include "engine/translate/instrument.h"

namespace tally::engine {

// Returns the register that holds it.
x86::Reg emit_stamp(x86::Assembler& a, const x86::Mem& resident_stamp, int16_t stamp);

// These are in data_checks.cpp.
void emit_byte_masks();
bool is_charged(const x86::Access& access);
Slot take_data_site(MissSlots& slots, size_t instruction);

class CacheInstrument final : public Instrument {
public:
  void begin_trace(x86::Assembler& a, MissSlots& slots) override;
  void before(const Moment& moment, bool are_flags_dead) override;
  void after(const Moment& moment) override;
  bool is_behind() const override { return deferred_count_ != 0 || stack_run_ > 1; }
  void catch_up(bool are_flags_dead) override;

private:
  struct Check : MissSite {
    uint64_t address;  // if it is fixed; if not and deferred, the index of its place in the Thread
    bool is_fixed;
    // For one that is charged.
    bool has_one_owner = false;
    bool needs_helper = false;
    std::optional<x86::Mem> operand;  // if that still gives the address
  };
  // The access before, while its registers are unchanged.
  struct Latest {
    x86::Mem place;
    uint16_t size = 0;
  };

  static int16_t stamp_of(const Moment& moment, size_t access);
  uint64_t newest_in_set_of(uint64_t line) const;
  bool continues_stack_run(const Moment& moment) const;
  void check_fetch(const Moment& moment, bool are_flags_dead);
  void check_data(const Moment& moment, bool are_flags_dead);
  void add_check(const Check& check, bool are_flags_dead);
  void emit_address(const x86::PlacedInstruction& instruction, x86::Access access);
  void emit_fixed_check(const Check& check);
  void emit_data_check(const Check& check);
  void emit_charged_check(const Check& check);
  void emit_miss_site(const Check& check);
  Slot take_variable_slots(const Moment& moment);
  void emit_string_start(const Moment& moment);
  void emit_vector_access(const Moment& moment);

  uint64_t fetched_lines_[TracePlan::longest_trace * 2] = {};  // so far in the trace, in order
  size_t fetched_count_ = 0;
  Latest latest_;
  bool has_accessed_ = false;
  uint8_t stack_run_ = 0;  // the pushes or pops so far of a run that goes on
  Check deferred_[sizeof Thread::deferred_addresses / sizeof(uint64_t)] = {};
  size_t deferred_count_ = 0;
};

}  // namespace tally::engine
