#include "collect/count/path_reader.h"

#include <functional>

namespace tally {

using namespace recording;

namespace {

// A running thread may be one path ahead in one count and not in another.
uint64_t difference(uint64_t larger, uint64_t smaller) {
  return larger - std::min(larger, smaller);
}

class PathReader {
public:
  PathReader(const SlabCopy& slab, const LogIndex& log, const EngineSettings& settings,
             SharedNames& names)
      : slab_(slab),
        log_(log),
        names_(names),
        width_(settings.event_count()),
        counts_branches_(settings.simulates_branches),
        run_of_block_(log.blocks.size()),
        inlined_costs_(log.inlined_calls.size() * width_) {}

  PathCosts read() {
    find_taken_paths();
    for_each_trace([&](const TraceRecord& trace, auto paths) { count_blocks(trace, paths); });
    add_instructions();
    if (width_ > 1) for_each_trace([&](const TraceRecord& trace, auto) { add_misses(trace); });
    add_inlined_calls();
    consolidate(costs_.self);
    consolidate(costs_.branches);
    consolidate(indirect_jumps_);
    add_rows(costs_.branches, indirect_jumps_);
    return std::move(costs_);
  }

private:
  struct TakenPath {
    const PathRecord* record;
    uint64_t count;
    uint32_t trace;
  };
  // How a block ran, in all the traces that it is part of.
  struct BlockRun {
    Place start;
    const BlockRecord* record;
    uint64_t completions = 0;
    uint64_t jumps = 0;
    uint32_t first_cut = 0;  // plus one
    uint32_t first_row = 0;  // in the table of self costs
  };
  // Only the first `length` instructions of a block ran.
  struct BlockCut {
    uint32_t length;
    uint32_t next;
    uint64_t count;
  };

  void find_taken_paths() {
    for (const LogIndex::CountedPath& path : log_.paths) {
      uint64_t count = path.is_narrow ? slab_.at<uint16_t>(path.counter) : slab_.at(path.counter);
      if (count != 0 && path.is_narrow) count /= std::max(path.record->narrow_step, 1U);
      if (count != 0 && path.trace < log_.traces.size())
        taken_.push_back({path.record, count, path.trace});
    }
    // Counting sort: there may be a million.
    std::vector<uint32_t> places(log_.traces.size() + 1);
    for (const TakenPath& path : taken_) ++places[path.trace + 1];
    std::partial_sum(places.begin(), places.end(), places.begin());
    std::vector<TakenPath> sorted(taken_.size());
    for (const TakenPath& path : taken_) sorted[places[path.trace]++] = path;
    taken_ = std::move(sorted);
  }

  void for_each_trace(auto visit) const {
    for (auto first = taken_.begin(), end = first; first != taken_.end(); first = end) {
      while (end != taken_.end() && end->trace == first->trace) ++end;
      visit(*log_.traces[first->trace], std::span<const TakenPath>(first, end));
    }
  }

  // A stray write by the program may have damaged the log.
  std::span<const TraceRecord::Part> parts_of(const TraceRecord& trace) const {
    const std::span parts(trace.parts(), trace.part_count);
    const bool is_sound = std::ranges::all_of(parts, [&](const TraceRecord::Part& part) {
      return part.block < log_.blocks.size() && part.inlined < log_.inlined_calls.size();
    });
    return is_sound ? parts : parts.first(0);
  }

  Place start_of(const BlockRecord& block) const {
    return log_.place_of({block.address, block.module});
  }
  Place last_of(const BlockRecord& block) const {
    return start_of(block) + block.byte_count -
           block.summaries()[block.instruction_count - 1].length;
  }

  BlockRun& run_of(uint32_t block) {
    if (run_of_block_[block] == 0) {
      runs_.push_back({start_of(*log_.blocks[block]), log_.blocks[block]});
      run_of_block_[block] = runs_.size();
      instruction_count_ += log_.blocks[block]->instruction_count;
    }
    return runs_[run_of_block_[block] - 1];
  }

  // What one run of an instruction adds to each event.
  EventValues fixed_costs(const BlockRecord& block, size_t index) const {
    const InstructionSummary summary = block.summaries()[index];
    EventValues values{1, summary.reads, summary.writes};
    if (counts_branches_ && index + 1 == block.instruction_count) {
      values[conditional_branches] = block.ending == BlockRecord::Ending::branch ? 1 : 0;
      values[indirect_branches] = block.ending == BlockRecord::Ending::indirect ? 1 : 0;
    }
    return values;
  }

  void charge_inlined(const TraceRecord::Part& part, size_t length, uint64_t count) {
    if (part.inlined == 0) return;
    uint64_t* costs = &inlined_costs_[part.inlined * width_];
    if (width_ == 1) *costs += length * count;
    for (size_t index = 0; width_ > 1 && index < length; ++index) {
      const EventValues values = fixed_costs(*log_.blocks[part.block], index);
      for (size_t event = 0; event < width_; ++event) costs[event] += values[event] * count;
    }
  }

  void add_calls(Slot arc, uint64_t count) {
    if (arc == 0 || count == 0) return;
    const std::array<uint64_t, most_events + 1> row{(arc & without_call) != 0 ? 0 : count};
    costs_.arcs.add(arc & ~without_call, std::span(row).first(width_ + 1));
  }

  // Returns how often that was.
  uint64_t count_leaving(const TakenPath& taken, uint32_t block) {
    const PathRecord& record = *taken.record;
    add_calls(record.arc, taken.count);
    if (record.path.jumps) run_of(block).jumps += taken.count;
    if (record.header.size >= sizeof record + sizeof(CodeAddress)) {
      const auto& target = *reinterpret_cast<const CodeAddress*>(&record + 1);
      indirect_jumps_.add({last_of(*log_.blocks[block]), log_.place_of(target)}, taken.count);
    }
    return taken.count;
  }

  void count_staying(const TraceRecord::Part& part, uint64_t count) {
    add_calls(part.arc, count);
    if (!part.jumps) return;
    run_of(part.block).jumps += count;
    const BlockRecord& block = *log_.blocks[part.block];
    if (block.ending == BlockRecord::Ending::indirect)
      indirect_jumps_.add({last_of(block), start_of(*log_.blocks[(&part)[1].block])}, count);
  }

  void count_blocks(const TraceRecord& trace, std::span<const TakenPath> paths) {
    const auto parts = parts_of(trace);
    uint32_t start = 0;
    for (const TraceRecord::Part& part : parts) {
      const uint32_t end = start + log_.blocks[part.block]->instruction_count;
      uint64_t completions = 0;
      uint64_t leaving = 0;
      for (const TakenPath& taken : paths) {
        const Path& path = taken.record->path;
        if (path.leaves && path.end == end) leaving += count_leaving(taken, part.block);
        if (path.start > start || path.end <= start) continue;
        if (path.end >= end) {
          completions += taken.count;
          continue;
        }
        BlockRun& run = run_of(part.block);
        cuts_.push_back({path.end - start, run.first_cut, taken.count});
        run.first_cut = cuts_.size();
        charge_inlined(part, path.end - start, taken.count);
      }
      if (completions != 0) {
        run_of(part.block).completions += completions;
        charge_inlined(part, end - start, completions);
      }
      const uint64_t staying = difference(completions, leaving);
      if (staying != 0 && &part != &parts.back()) count_staying(part, staying);
      start = end;
    }
  }

  void add_instructions() {
    std::vector<std::pair<Place, uint32_t>> order(runs_.size());
    for (uint32_t run = 0; run < runs_.size(); ++run) order[run] = {runs_[run].start, run};
    std::ranges::sort(order);
    costs_.self.reserve(instruction_count_, width_);
    costs_.branches.reserve(2 * runs_.size(), 1);
    for (size_t index = 0; index < order.size(); ++index) {
      constexpr size_t lookahead = 8;
      if (index + 2 * lookahead < order.size()) {
        __builtin_prefetch(&runs_[order[index + 2 * lookahead].second]);
        __builtin_prefetch(runs_[order[index + lookahead].second].record);
      }
      add_block(runs_[order[index].second]);
    }
  }

  // Blocks overlap, and come in order, so an instruction's row is near `row` or is new.
  void add_self_cost(size_t& row, Place place, std::span<const uint64_t> values) {
    CostTable<Place>& table = costs_.self;
    while (row < table.size() && table.key(row) < place) ++row;
    if (row == table.size() || table.key(row) != place) return table.add(place, values);
    for (size_t event = 0; event < width_; ++event) table.values(row)[event] += values[event];
  }

  void add_block(BlockRun& run) {
    const BlockRecord& block = *run.record;
    size_t row = costs_.self.size();
    while (row > 0 && costs_.self.key(row - 1) >= run.start) --row;
    run.first_row = row;
    Place place = run.start;
    for (uint32_t index = 0; index < block.instruction_count; ++index) {
      uint64_t executions = run.completions;
      for (uint32_t cut = run.first_cut; cut != 0; cut = cuts_[cut - 1].next)
        executions += index < cuts_[cut - 1].length ? cuts_[cut - 1].count : 0;
      if (executions == 0) break;
      if (width_ == 1) {
        add_self_cost(row, place, {&executions, 1});
      } else {
        EventValues values = fixed_costs(block, index);
        for (uint64_t& value : values) value *= executions;
        add_self_cost(row, place, std::span(values).first(width_));
      }
      place += block.summaries()[index].length;
    }
    names_.add_code(run.start, {block.bytes(), place - run.start});
    if (run.completions != 0) add_branch(run);
  }

  // Blocks that overlap end alike, so this nearly always leaves the table sorted.
  void add_edge(const PlacePair& edge, uint64_t count) {
    CostTable<PlacePair>& table = costs_.branches;
    for (size_t row = table.size(); row-- > 0 && table.key(row).from == edge.from;) {
      if (table.key(row) != edge) continue;
      table.values(row)[0] += count;
      return;
    }
    table.add(edge, count);
  }

  void add_branch(const BlockRun& run) {
    const BlockRecord& block = *run.record;
    const Place end = run.start + block.byte_count;
    const Place target = end + block.target_distance;
    if (block.ending == BlockRecord::Ending::jump) {
      add_edge({last_of(block), target, BranchKind::jump}, run.completions);
    } else if (block.ending == BlockRecord::Ending::branch) {
      const uint64_t taken = std::min(run.jumps, run.completions);
      std::pair first(PlacePair{last_of(block), target, BranchKind::taken}, taken);
      std::pair second(PlacePair{last_of(block), end, BranchKind::not_taken},
                       run.completions - taken);
      if (second < first) std::swap(first, second);
      add_edge(first.first, first.second);
      add_edge(second.first, second.second);
    }
  }

  uint64_t misses_at(Slot slot) const {
    return slab_.at(slot) + std::ranges::count(owed_misses_, slot);
  }

  void add_misses(const TraceRecord& trace) {
    const MissSlot* miss = trace.miss_slots();
    const MissSlot* const end_of_misses = miss + trace.miss_slot_count;
    uint32_t number = 0;
    for (const TraceRecord::Part& part : parts_of(trace)) {
      const BlockRecord& block = *log_.blocks[part.block];
      const uint32_t run = run_of_block_[part.block];
      size_t row = run != 0 ? runs_[run - 1].first_row : costs_.self.size();
      Place place = start_of(block);
      for (size_t index = 0; index < block.instruction_count; ++index, ++number) {
        EventValues values{};
        uint64_t any = 0;
        for (; miss != end_of_misses && miss->instruction == number; ++miss) {
          if (miss->event == most_events) continue;
          const uint64_t count =
              misses_at(trace.first_miss_slot + (miss - trace.miss_slots()) * sizeof(uint64_t));
          values[miss->event % width_] += count;
          inlined_costs_[part.inlined * width_ + miss->event % width_] += count;
          any |= count;
        }
        if (any != 0) add_self_cost(row, place, std::span(values).first(width_));
        place += block.summaries()[index].length;
      }
    }
  }

  // A call's number is above its caller's.
  void add_inlined_calls() {
    for (size_t call = log_.inlined_calls.size(); call-- > 1;) {
      const InlinedRecord& record = *log_.inlined_calls[call];
      const std::span costs(&inlined_costs_[call * width_], width_);
      if (record.caller >= call || std::ranges::none_of(costs, std::identity())) continue;
      std::array<uint64_t, most_events + 1> row{};
      for (size_t event = 0; event < width_; ++event)
        inlined_costs_[record.caller * width_ + event] += row[event + 1] = costs[event];
      if (record.is_outermost) costs_.arcs.add(record.arc, std::span(row).first(width_ + 1));
    }
  }

  using OwedMisses = std::array<Slot, std::extent_v<decltype(ThreadSlab::owed_misses)>>;
  OwedMisses read_owed_misses() const {
    OwedMisses owed{};
    for (size_t index = 0; index < owed.size(); ++index)
      owed[index] = slab_.at<Slot>(offsetof(ThreadSlab, owed_misses) + index * sizeof(Slot));
    return owed;
  }

  const SlabCopy& slab_;
  const LogIndex& log_;
  SharedNames& names_;
  const uint32_t width_;
  const bool counts_branches_;
  const OwedMisses owed_misses_ = read_owed_misses();

  std::vector<TakenPath> taken_;
  std::vector<uint32_t> run_of_block_;  // plus one
  std::vector<BlockRun> runs_;
  std::vector<BlockCut> cuts_;
  std::vector<uint64_t> inlined_costs_;  // a row for each inlined call
  size_t instruction_count_ = 0;
  CostTable<PlacePair> indirect_jumps_;
  PathCosts costs_;
};

}  // namespace

PathCosts read_paths(const SlabCopy& slab, const LogIndex& log, const EngineSettings& settings,
                     SharedNames& names) {
  return PathReader(slab, log, settings, names).read();
}

}  // namespace tally
