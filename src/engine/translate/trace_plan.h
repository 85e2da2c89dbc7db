#pragma once

// Decides what a trace holds, before any of it is emitted. Needs the EngineLock.

#include <span>

#include "engine/code/code_map.h"
#include "engine/translate/code_store.h"
#include "x86/decoder.h"

namespace tally::engine {

struct PlannedBlock {
  uint64_t start = 0;
  // Its own, and then those of the PLT stub that its last one calls or jumps to. A block that only
  // counts the fall-through of a branch has none.
  std::span<const x86::PlacedInstruction> instructions;
  size_t plt_count = 0;
  ExitKind service = ExitKind::none;  // what the engine does after, or for, the last instruction
  bool follows_stack_load = false;

  size_t own_count() const { return instructions.size() - plt_count; }
  const x86::PlacedInstruction& last() const { return instructions[own_count() - 1]; }
  uint64_t end() const { return instructions.empty() ? start : last().end(); }
  x86::Flow flow() const { return instructions.empty() ? x86::Flow::next : last()->flow; }
};

class TracePlan {
public:
  static constexpr size_t longest_block = 96;

  // Follows fall-throughs and returns from calls until it meets code that `is_translated`.
  // The result is that of the first instruction; `truncated` also stands for "not executable".
  x86::Decoded make(uint64_t start, bool is_counting, bool (*is_translated)(uint64_t, bool));

  const CodeRegion& region() const { return region_; }
  std::span<const PlannedBlock> blocks() const { return {blocks_, block_count_}; }

private:
  x86::Decoded decode_at(uint64_t address, x86::PlacedInstruction& instruction) const;
  x86::Decoded add_block(uint64_t start);
  void add_plt_stub(PlannedBlock& block);
  ExitKind service_at(size_t index) const;
  void copy_volatile_bytes(uint64_t start);

  CodeRegion region_;
  const uint8_t* limit_ = nullptr;
  int64_t bytes_offset_ = 0;  // from an address to where its bytes are read
  uint8_t volatile_bytes_[256] = {};
  x86::PlacedInstruction instructions_[256];
  size_t instruction_count_ = 0;
  PlannedBlock blocks_[64];
  size_t block_count_ = 0;
  bool has_loaded_stack_ = false;
};

bool is_translatable(const x86::Instruction& instruction);

// The status flags that may be read, from here on, before they are overwritten. It looks only at
// the code of a settled region.
uint16_t live_flags_at(const CodeRegion& region, uint64_t address);
uint16_t live_flags_before(const x86::Instruction& instruction, uint16_t live_after);

// Set once the program handles faults, since its handlers can then see the flags wherever an
// access may fail.
extern bool keeps_flags_at_faults;

}  // namespace tally::engine
