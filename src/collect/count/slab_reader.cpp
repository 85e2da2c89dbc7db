#include "collect/count/slab_reader.h"

#include <cstring>
#include <unordered_set>

#include "collect/count/slab_copy.h"

namespace tally {

using namespace recording;

namespace {

using Values = std::array<uint64_t, most_events + 1>;

// A thread that was killed or is running may be a block ahead in one count and not in another.
uint64_t difference(uint64_t larger, uint64_t smaller) {
  return larger - std::min(larger, smaller);
}

Place place_in(const ProcessLog& log, uint32_t module, uint64_t address) {
  if (module == 0 && address == 0) return 0;
  return make_place(module != 0 ? module : log.generated_module(), address);
}

class SlabReader {
public:
  SlabReader(const SharedSession& session, uint32_t extent, const ProcessLog& log,
             SharedNames& names)
      : slab_(session, extent),
        log_(log),
        names_(names),
        width_(session->settings.event_count()),
        counts_branches_(session->settings.simulates_branches) {}

  ThreadCosts read() {
    log_.for_each_record([&](const RecordHeader& header) {
      index_record(header);
      return true;
    });
    read_blocks();
    read_arcs();
    read_contexts();
    read_regions();
    consolidate(costs_.branches);
    consolidate(costs_.arcs);
    consolidate(costs_.contexts);
    consolidate(costs_.regions);
    return std::move(costs_);
  }

private:
  struct EnteredBlock {
    Place start;
    const BlockRecord* record;
    uint64_t entries;
  };
  struct ArcEntry {
    const ArcRecord* record = nullptr;
    uint64_t calls = 0;
  };

  Place place_of(const CodeAddress& code) const {
    return place_in(log_, code.module, code.address);
  }
  size_t arc_index(Slot slot) const {
    return (slot - areas::arcs.start) / size_with_events<ArcCosts>(width_);
  }
  Place entry_of(Slot function) const {
    const size_t index = (function - areas::depths.start) / sizeof(uint32_t);
    return index < functions_.size() ? functions_[index] : 0;
  }

  void index_record(const RecordHeader& header) {
    switch (header.kind) {
      case RecordKind::block:
        return index_block(record_of<BlockRecord>(header));
      case RecordKind::cut: {
        const auto& cut = record_of<CutRecord>(header);
        if (const uint64_t times = slab_.at(cut.counter))
          cuts_.emplace(cut.block, std::pair(cut.instruction, times));
        return;
      }
      case RecordKind::function:
        return functions_.push_back(place_of(record_of<FunctionRecord>(header).entry));
      case RecordKind::arc:
        return arcs_.push_back({&record_of<ArcRecord>(header)});
      case RecordKind::region:
        regions_.push_back(&record_of<RegionRecord>(header));
        return arcs_.push_back({});
      case RecordKind::jump: {
        const auto& jump = record_of<JumpRecord>(header);
        if (const uint64_t count = slab_.at(jump.counter))
          costs_.branches.add({place_of(jump.from), place_of(jump.to)}, count);
        return;
      }
      default:
        return;
    }
  }

  // A PLT stub has no counter, and is dealt with along with the block before it.
  void index_block(const BlockRecord& block) {
    if (block.counter == 0) {
      if (is_previous_entered_) stubs_.emplace_back(blocks_.back(), &block);
      return;
    }
    const uint64_t entries = slab_.at(block.counter);
    is_previous_entered_ = entries != 0;
    if (entries != 0)
      blocks_.push_back({place_in(log_, block.module, block.address), &block, entries});
    if (entries != 0) instruction_count_ += block.instruction_count;
  }

  uint64_t completions(const EnteredBlock& block) const {
    uint64_t count = block.entries;
    for (auto [cut, end] = cuts_.equal_range(block.record->counter); cut != end; ++cut) {
      count = difference(count, cut->second.second);
    }
    return count;
  }

  void read_blocks() {
    for (size_t index = 0; index < owed_misses_.size(); ++index)
      owed_misses_[index] =
          slab_.at<Slot>(offsetof(ThreadSlab, owed_misses) + index * sizeof(Slot));
    for (const auto& [caller, stub] : stubs_) {
      blocks_.push_back({place_in(log_, stub->module, stub->address), stub, completions(caller)});
    }
    std::ranges::sort(blocks_, {}, &EnteredBlock::start);
    costs_.self.reserve(instruction_count_, width_);
    for (size_t index = 0; index < blocks_.size(); ++index) {
      constexpr size_t lookahead = 8;
      if (index + lookahead < blocks_.size()) __builtin_prefetch(blocks_[index + lookahead].record);
      read_block(blocks_[index]);
    }
    consolidate(costs_.self);
    for (size_t row = 0; row < costs_.self.size(); ++row) {
      for (size_t event = 0; event < width_; ++event)
        totals_[event] += costs_.self.values(row)[event];
    }
  }

  // Blocks overlap, and come in order, so an instruction's row is new or among the last.
  void add_self_cost(Place place, std::span<const uint64_t> values) {
    CostTable<Place>& table = costs_.self;
    while (cursor_ < table.size() && table.key(cursor_) < place) ++cursor_;
    if (cursor_ == table.size() || table.key(cursor_) != place) return table.add(place, values);
    for (size_t event = 0; event < width_; ++event) table.values(cursor_)[event] += values[event];
  }

  uint64_t misses_at(Slot slot) const {
    return slab_.at(slot) + std::ranges::count(owed_misses_, slot);
  }

  void read_block(const EnteredBlock& block) {
    const BlockRecord& record = *block.record;
    const auto [first_cut, end_of_cuts] = cuts_.equal_range(record.counter);
    const MissSlot* miss = record.miss_slots();
    const MissSlot* const end_of_misses = miss + record.miss_slot_count;
    uint64_t executions = block.entries;
    Place place = block.start;
    size_t size_run = 0;
    cursor_ = costs_.self.size();
    while (cursor_ > 0 && costs_.self.key(cursor_ - 1) >= place) --cursor_;
    for (size_t index = 0; index < record.instruction_count; ++index) {
      for (auto cut = first_cut; cut != end_of_cuts; ++cut) {
        if (cut->second.first == index) executions = difference(executions, cut->second.second);
      }
      const InstructionSummary summary = record.summaries()[index];
      const bool is_last = index + 1 == record.instruction_count;
      if (width_ == 1) {
        if (executions != 0) add_self_cost(place, {&executions, 1});
      } else {
        Values values{executions, executions * summary.reads, executions * summary.writes};
        for (; miss != end_of_misses && miss->instruction == index; ++miss) {
          values[miss->event % most_events] +=
              misses_at(record.first_miss_slot + (miss - record.miss_slots()) * sizeof(uint64_t));
        }
        if (is_last && counts_branches_ && record.ending == BlockRecord::Ending::branch)
          values[conditional_branches] = executions;
        if (is_last && counts_branches_ && record.ending == BlockRecord::Ending::indirect)
          values[indirect_branches] = executions;
        if (std::ranges::any_of(values, std::identity()))
          add_self_cost(place, std::span(values).first(width_));
      }
      if (executions != 0) size_run += summary.length;
      if (is_last && executions != 0)
        read_ending(record, place, place + summary.length, executions);
      place += summary.length;
    }
    names_.add_code(block.start, {record.bytes(), size_run});
  }

  void read_ending(const BlockRecord& record, Place last, Place end, uint64_t executions) {
    const Place target = end + record.target_distance;
    if (record.ending == BlockRecord::Ending::jump) {
      costs_.branches.add({last, target, BranchKind::jump}, executions);
    } else if (record.ending == BlockRecord::Ending::branch) {
      const uint64_t not_taken = std::min(executions, slab_.at(record.related));
      costs_.branches.add({last, target, BranchKind::taken}, executions - not_taken);
      costs_.branches.add({last, end, BranchKind::not_taken}, not_taken);
    } else if (record.ending == BlockRecord::Ending::call &&
               arc_index(record.related) < arcs_.size()) {
      arcs_[arc_index(record.related)].calls += executions;
    }
  }

  // Of the calls that are open, the outermost of each function has yet to be charged.
  void close_frames() {
    const uint64_t top =
        slab_.at(offsetof(ThreadSlab, top)) - slab_.at(offsetof(ThreadSlab, address));
    const uint64_t frame_size = size_with_events<Frame>(width_);
    std::unordered_set<Slot> active;
    for (uint64_t frame = areas::frames.start + frame_size;
         frame <= top && frame < areas::frames.end; frame += frame_size) {
      const size_t index = arc_index(slab_.at<Slot>(frame + offsetof(Frame, arc)));
      const ArcRecord* arc = index < arcs_.size() ? arcs_[index].record : nullptr;
      if (arc == nullptr || !active.insert(arc->function).second) continue;
      Values values{};
      for (size_t event = 0; event < width_; ++event) {
        values[event + 1] = difference(
            totals_[event], slab_.at(frame + offsetof(Frame, start) + event * sizeof(uint64_t)));
      }
      // Until an instruction is counted, the other totals may be missing from the frame.
      if (values[1] != 0) add_arc(*arc, values);
    }
  }

  void add_arc(const ArcRecord& arc, const Values& values) {
    const auto row = std::span(values).first(width_ + 1);
    if (std::ranges::any_of(row, std::identity()))
      costs_.arcs.add({place_of(arc.site), entry_of(arc.function)}, row);
  }

  Values values_at(uint64_t offset, size_t count) const {
    Values values{};
    for (size_t index = 0; index < count; ++index)
      values[index] = slab_.at(offset + index * sizeof(uint64_t));
    return values;
  }

  void read_arcs() {
    for (const ArcEntry& arc : arcs_) {
      if (arc.record == nullptr) continue;
      Values values = values_at(arc.record->slot, width_ + 1);
      values[0] += arc.calls;
      add_arc(*arc.record, values);
    }
    close_frames();
  }

  // For values from which the running totals were subtracted when they were opened.
  void settle(std::span<uint64_t> values, bool is_open) const {
    for (size_t event = 0; event < width_; ++event) {
      if (is_open) values[event] += totals_[event];
      if (values[event] > INT64_MAX) values[event] = 0;
    }
  }

  void read_contexts() {
    const uint32_t node_size = size_with_events<ContextNode>(width_);
    const auto count = std::min(slab_.at<uint32_t>(offsetof(ThreadSlab, context_count)),
                                (areas::contexts.end - areas::contexts.start) / node_size);
    const auto current = slab_.at<Slot>(offsetof(ThreadSlab, context));
    std::vector<uint32_t> numbers(count, SharedNames::none);
    for (uint32_t index = 1; index < count; ++index) {
      const Slot node = areas::contexts.start + index * node_size;
      const uint32_t parent =
          (slab_.at<Slot>(node + offsetof(ContextNode, parent)) - areas::contexts.start) /
          node_size;
      const auto function = slab_.at<Slot>(node + offsetof(ContextNode, function));
      if (parent >= index) continue;
      const Place entry =
          function == ContextNode::folded ? SharedNames::folded : entry_of(function);
      numbers[index] = entry != 0 ? names_.context(numbers[parent], entry) : numbers[parent];
      Values values = values_at(node + offsetof(ContextNode, self), width_);
      settle(values, node == current);
      if (numbers[index] != SharedNames::none && values[0] != 0)
        costs_.contexts.add(numbers[index], std::span(values).first(width_));
    }
  }

  void read_regions() {
    std::map<Slot, uint32_t> numbers{{0, SharedNames::none}};
    for (const RegionRecord* region : regions_) {
      const auto* name = reinterpret_cast<const char*>(region + 1);
      const uint32_t number = names_.region(
          numbers[region->parent], {name, strnlen(name, region->header.size - sizeof *region)});
      numbers[region->slot] = number;
      Values values = values_at(region->slot, width_ + 1);
      settle(std::span(values).subspan(1), (values[0] & ArcCosts::region_is_open) != 0);
      values[0] &= ~ArcCosts::region_is_open;
      if (values[0] != 0 || values[1] != 0)
        costs_.regions.add(number, std::span(values).first(width_ + 1));
    }
  }

  const SlabCopy slab_;
  const ProcessLog& log_;
  SharedNames& names_;
  const uint32_t width_;
  const bool counts_branches_;

  // The first function and arc count nothing, and have no records.
  std::vector<Place> functions_{0};
  std::vector<ArcEntry> arcs_{1};
  std::vector<const RegionRecord*> regions_;
  std::vector<EnteredBlock> blocks_;
  std::vector<std::pair<EnteredBlock, const BlockRecord*>> stubs_;
  std::multimap<Slot, std::pair<uint32_t, uint64_t>>
      cuts_;  // by block: the instruction, and how often
  std::array<Slot, std::extent_v<decltype(ThreadSlab::owed_misses)>> owed_misses_{};
  bool is_previous_entered_ = false;
  size_t instruction_count_ = 0;
  size_t cursor_ = 0;
  Values totals_{};
  ThreadCosts costs_;
};

}  // namespace

ThreadCosts read_thread_costs(const SharedSession& session, uint32_t extent, const ProcessLog& log,
                              SharedNames& names) {
  return SlabReader(session, extent, log, names).read();
}

Place function_entry(const ProcessLog& log, Slot function) {
  Place entry = 0;
  log.for_each_record([&](const RecordHeader& header) {
    const auto& record = record_of<FunctionRecord>(header);
    if (header.kind == RecordKind::function && record.slot == function)
      entry = place_in(log, record.entry.module, record.entry.address);
    return entry == 0;
  });
  return entry;
}

}  // namespace tally
