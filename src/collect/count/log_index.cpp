#include "collect/count/log_index.h"

namespace tally {

using namespace recording;

void LogIndex::add(const RecordHeader& header) {
  switch (header.kind) {
    case RecordKind::block:
      return blocks.push_back(&record_of<BlockRecord>(header));
    case RecordKind::trace:
      return traces.push_back(&record_of<TraceRecord>(header));
    case RecordKind::path: {
      const auto& record = record_of<PathRecord>(header);
      return paths.push_back({&record, record.counter, record.narrow_step != 0, record.path.trace});
    }
    case RecordKind::function:
      return functions_.push_back(&record_of<FunctionRecord>(header));
    case RecordKind::arc:
      return arcs.push_back(&record_of<ArcRecord>(header));
    case RecordKind::inlined:
      return inlined_calls.push_back(&record_of<InlinedRecord>(header));
    case RecordKind::region:
      regions.push_back(&record_of<RegionRecord>(header));
      return arcs.push_back(nullptr);
    case RecordKind::command:
      return;
  }
}

Place LogIndex::place_of(const CodeAddress& code) const {
  if (code == CodeAddress{}) return 0;
  return make_place(code.module != 0 ? code.module : generated_module, code.address);
}

Place LogIndex::entry_of(Slot function) const {
  const size_t index = (function - areas::depths.start) / sizeof(uint32_t);
  return index != 0 && index < functions_.size() ? place_of(functions_[index]->entry) : 0;
}

Place LogIndex::place_of_slot(Slot slot) const {
  const auto after = std::ranges::upper_bound(traces, slot, {}, &TraceRecord::first_miss_slot);
  if (after == traces.begin()) return 0;
  const TraceRecord& trace = *after[-1];
  const size_t index = (slot - trace.first_miss_slot) / sizeof(uint64_t);
  if (index >= trace.miss_slot_count) return 0;
  size_t number = trace.miss_slots()[index].instruction;
  for (const TraceRecord::Part& part : std::span(trace.parts(), trace.part_count)) {
    if (part.block >= blocks.size()) break;
    const BlockRecord& block = *blocks[part.block];
    if (number >= block.instruction_count) {
      number -= block.instruction_count;
      continue;
    }
    Place place = place_of({block.address, block.module});
    for (const InstructionSummary before : std::span(block.summaries(), number))
      place += before.length;
    return place;
  }
  return 0;
}

const ArcRecord* LogIndex::arc_at(Slot slot, const EngineSettings& settings) const {
  const size_t index =
      (slot - areas::arcs.start) / size_with_events<ArcCosts>(settings.event_count());
  return index < arcs.size() ? arcs[index] : nullptr;
}

}  // namespace tally
