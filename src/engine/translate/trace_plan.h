#pragma once

// What a trace holds, before any of it is emitted. Needs the EngineLock.

#include <span>

#include "engine/code/code_map.h"
#include "engine/translate/code_store.h"
#include "engine/translate/flags.h"
#include "x86/decoder.h"

namespace tally::engine {

struct PlannedBlock {
  std::span<const x86::PlacedInstruction> instructions;
  recording::CodeAddress place;
  uint32_t record = 0;  // its number in the log plus one, if it has been logged
  InlinedId inlined = 0;
  // Those that are left once its last instruction has returned or has left a PLT stub.
  InlinedId still_inlined = 0;
  Way way;        // to the next block, or out of the trace
  Way other_way;  // of a conditional branch
  // An indirect branch or a return whose `way` has a target: it leaves if it goes elsewhere.
  bool is_guarded = false;
  bool is_unusual_return = false;  // the first tier has not linked it
  bool frees_flags = false;        // its indirect branch need not keep them

  uint64_t start() const { return instructions.front().address; }
  const x86::PlacedInstruction& last() const { return instructions.back(); }
  x86::Flow flow() const { return last()->flow; }
  // The calls that are open at the start of the target of `way`.
  OpenCalls calls_after() const;
};

class TracePlan {
public:
  static constexpr size_t longest_block = 96;
  static constexpr size_t longest_trace = 255;

  // Plans a trace of the first tier, which ends where it meets code that `is_translated`.
  // The result is that of the first instruction; `truncated` also stands for "not executable".
  x86::Decoded make(uint64_t start, bool is_counting, bool (*is_translated)(uint64_t, bool));

  // For planning the second tier. A new block's way is its fall-through if it has one. It is null
  // if there is no room or no valid instruction.
  void begin(bool is_counting, bool is_hot);
  PlannedBlock* add_block(uint64_t start, InlinedId inlined);
  void drop_blocks_from(size_t index);
  // The inlined call that the way of the last block opens, if that leads to a PLT stub that does
  // nothing but jump; or else 0.
  InlinedId enter_stub();

  std::span<PlannedBlock> blocks() { return {blocks_, block_count_}; }
  std::span<const PlannedBlock> blocks() const { return {blocks_, block_count_}; }
  size_t length() const { return instruction_count_; }
  bool is_counting() const { return is_counting_; }
  bool is_hot() const { return is_hot_; }
  bool is_volatile() const { return region_.is_volatile(); }
  // These are as in Trace, once the plan is finished.
  void finish();
  x86::RegisterSet lent() const { return lent_; }
  bool needs_flags() const { return needs_flags_; }

private:
  bool are_flags_live_at_start() const;
  bool move_to(uint64_t address);
  x86::Decoded decode_at(uint64_t address, x86::PlacedInstruction& instruction) const;
  WayKind service_at(const x86::PlacedInstruction& instruction) const;
  void find_ways(PlannedBlock& block, WayKind service) const;
  void copy_volatile_bytes(uint64_t start);

  bool is_counting_ = false;
  bool is_hot_ = false;
  CodeRegion region_;
  FunctionBounds function_;
  const uint8_t* limit_ = nullptr;
  int64_t bytes_offset_ = 0;  // from an address to where its bytes are read
  uint8_t volatile_bytes_[256] = {};
  x86::PlacedInstruction instructions_[longest_trace];
  size_t instruction_count_ = 0;
  PlannedBlock blocks_[96];
  size_t block_count_ = 0;
  x86::Decoded problem_ = x86::Decoded::ok;  // why the last block ended
  bool has_loaded_stack_ = false;
  x86::RegisterSet lent_ = 0;
  bool needs_flags_ = false;
};

}  // namespace tally::engine
