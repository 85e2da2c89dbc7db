#include "engine/translate/block_log.h"

namespace tally::engine {

using namespace recording;

namespace {

HashMap<uint64_t, Slot> cut_counters;

BlockRecord::Ending ending_of(x86::Flow flow) {
  switch (flow) {
    case x86::Flow::jump:
    case x86::Flow::transaction:
      return BlockRecord::Ending::jump;
    case x86::Flow::branch:
    case x86::Flow::counted_branch:
      return BlockRecord::Ending::branch;
    case x86::Flow::call:
      return BlockRecord::Ending::call;
    case x86::Flow::indirect_jump:
    case x86::Flow::indirect_call:
      return BlockRecord::Ending::indirect;
    default:
      return BlockRecord::Ending::other;
  }
}

// `first` is the index of the first instruction in the planned block, as the miss slots count.
void log_instructions(const CodeRegion& region,
                      std::span<const x86::PlacedInstruction> instructions, size_t first,
                      Slot counter, Slot related, const MissSlots& misses) {
  size_t first_slot = 0;
  size_t slot_count = 0;
  for (const MissSlot& slot : std::span(misses.slots, misses.count)) {
    if (slot.instruction < first) {
      ++first_slot;
    } else if (slot.instruction < first + instructions.size()) {
      ++slot_count;
    }
  }
  const x86::PlacedInstruction& last = instructions.back();
  const size_t byte_count = last.end() - instructions.front().address;
  auto& record =
      begin_record<BlockRecord>(instructions.size() + byte_count + slot_count * sizeof(MissSlot));
  const CodeAddress start = region.locate(instructions.front().address);
  record.module = start.module;
  record.address = start.address;
  record.counter = counter;
  record.related = related;
  record.first_miss_slot = misses.first + first_slot * sizeof(uint64_t);
  record.target_distance = static_cast<int32_t>(last.immediate());
  record.byte_count = byte_count;
  record.miss_slot_count = slot_count;
  record.instruction_count = instructions.size();
  record.ending = ending_of(last->flow);

  x86::Assembler rest(reinterpret_cast<uint8_t*>(&record + 1));
  for (const x86::PlacedInstruction& instruction : instructions) {
    const AccessCounts counts = fixed_accesses(*instruction.shape);
    rest.put(InstructionSummary{instruction->length, counts.reads, counts.writes});
  }
  rest.copy(instructions.front().bytes, byte_count);
  for (MissSlot slot : std::span(misses.slots + first_slot, slot_count)) {
    slot.instruction -= first;
    rest.put(slot);
  }
  commit_record();
}

}  // namespace

AccessCounts fixed_accesses(const x86::Instruction& instruction) {
  AccessCounts counts;
  if (!settings.simulates_caches || instruction.special == x86::Special::repeated_string ||
      instruction.special == x86::Special::vector_indexed) {
    return counts;
  }
  for (const x86::Access& access : std::span(instruction.accesses, instruction.access_count)) {
    ++(access.is_write ? counts.writes : counts.reads);
  }
  return counts;
}

void log_block(const CodeRegion& region, const PlannedBlock& block, Slot counter, Slot related,
               const MissSlots& misses) {
  if (block.instructions.empty()) return;
  log_instructions(region, block.instructions.first(block.own_count()), 0, counter, related,
                   misses);
  if (block.plt_count == 0) return;
  log_instructions(region, block.instructions.last(block.plt_count), block.own_count(), 0, 0,
                   misses);
}

void count_cut(Thread& thread, Cut cut) {
  Slot& counter = cut_counters[uint64_t{cut.block} << 32 | cut.instruction];
  if (counter == 0) {
    if (!has_room_to_count()) return report(counters_full);
    auto& record = begin_record<CutRecord>();
    record.block = cut.block;
    record.counter = counter = new_counter();
    record.instruction = cut.instruction;
    commit_record();
  }
  ++thread.counter(counter);
}

}  // namespace tally::engine
