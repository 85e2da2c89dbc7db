#include "engine/translate/trace_log.h"

#include "engine/calls/call_graph.h"

namespace tally::engine {

using namespace recording;

namespace {

uint32_t logged_blocks;
uint32_t logged_traces;

BlockRecord::Ending ending_of(x86::Flow flow) {
  switch (flow) {
    case x86::Flow::jump:
    case x86::Flow::transaction:
      return BlockRecord::Ending::jump;
    case x86::Flow::branch:
    case x86::Flow::counted_branch:
      return BlockRecord::Ending::branch;
    case x86::Flow::indirect_jump:
    case x86::Flow::indirect_call:
      return BlockRecord::Ending::indirect;
    default:
      return BlockRecord::Ending::other;
  }
}

uint32_t log_block(const PlannedBlock& block) {
  const x86::PlacedInstruction& last = block.last();
  const size_t byte_count = last.end() - block.start();
  auto& record = begin_record<BlockRecord>(block.instructions.size() + byte_count);
  record.module = block.place.module;
  record.address = block.place.address;
  record.target_distance = static_cast<int32_t>(last.immediate());
  record.byte_count = byte_count;
  record.instruction_count = block.instructions.size();
  record.ending = ending_of(last->flow);

  x86::Assembler rest(reinterpret_cast<uint8_t*>(&record + 1));
  for (const x86::PlacedInstruction& instruction : block.instructions) {
    const AccessCounts counts = fixed_accesses(*instruction.shape);
    rest.put(InstructionSummary{instruction->length, counts.reads, counts.writes});
  }
  rest.copy(block.instructions.front().bytes, byte_count);
  commit_record();
  return logged_blocks++;
}

}  // namespace

Slot called_arc(const Way& way) {
  if (!way.enters_function() || way.arc == 0 || callee_info(way.arc).is_plt) return 0;
  return way.kind == WayKind::entry ? way.arc | without_call : way.arc;
}

uint32_t next_trace_record() { return logged_traces; }

void log_trace(const TracePlan& plan, std::span<TraceBlock> blocks, const MissSlots& misses) {
  for (size_t index = 0; index < blocks.size(); ++index) {
    const PlannedBlock& block = plan.blocks()[index];
    blocks[index].record = block.record != 0 ? block.record - 1 : log_block(block);
  }
  auto& record = begin_record<TraceRecord>(blocks.size() * sizeof(TraceRecord::Part) +
                                           misses.count * sizeof(MissSlot));
  record.first_miss_slot = misses.first;
  record.part_count = blocks.size();
  record.miss_slot_count = misses.count;
  x86::Assembler rest(reinterpret_cast<uint8_t*>(&record + 1));
  for (size_t index = 0; index < blocks.size(); ++index) {
    const PlannedBlock& block = plan.blocks()[index];
    rest.put(TraceRecord::Part{blocks[index].record, block.inlined, called_arc(block.way),
                               block.way.jumps});
  }
  for (const MissSlot& slot : std::span(misses.slots, misses.count)) rest.put(slot);
  commit_record();
  ++logged_traces;
}

void log_path(Slot counter, const Path& path, const Way& way, bool is_indirect,
              uint32_t narrow_step) {
  const bool has_target = is_indirect && way.jumps;
  const CodeAddress target = has_target ? locate(way.target) : CodeAddress{};
  auto& record = begin_record<PathRecord>(has_target ? sizeof target : 0);
  record.counter = counter;
  record.path = path;
  record.arc = called_arc(way);
  record.narrow_step = narrow_step;
  if (has_target) x86::Assembler(reinterpret_cast<uint8_t*>(&record + 1)).put(target);
  commit_record();
}

void keep_record_numbers(Archive& archive) { archive.keep(logged_blocks, logged_traces); }

}  // namespace tally::engine
