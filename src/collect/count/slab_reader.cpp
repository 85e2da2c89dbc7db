#include "collect/count/slab_reader.h"

#include <cstring>

#include "collect/count/data/tally_reader.h"
#include "collect/count/path_reader.h"

namespace tally {

using namespace recording;

namespace {

class SlabReader {
public:
  // The slab is copied first, so that the log explains all its counters.
  SlabReader(const SharedSession& session, uint32_t extent, ProcessLog& log, SharedNames& names)
      : slab_(session, extent),
        log_(log.index()),
        names_(names),
        settings_(session->settings),
        width_(settings_.event_count()) {}

  ThreadCosts read() {
    PathCosts paths = read_paths(slab_, log_, settings_, names_);
    costs_.self = std::move(paths.self);
    costs_.branches = std::move(paths.branches);
    for (size_t row = 0; row < costs_.self.size(); ++row) {
      for (size_t event = 0; event < width_; ++event)
        totals_[event] += costs_.self.values(row)[event];
    }
    read_arcs(paths.arcs);
    read_contexts();
    read_regions();
    if (settings_.charges_data) read_tallies(slab_, log_, costs_);
    consolidate(costs_.arcs);
    consolidate(costs_.contexts);
    consolidate(costs_.regions);
    return std::move(costs_);
  }

private:
  using Row = std::array<uint64_t, most_events + 1>;

  size_t arc_index(Slot slot) const {
    return (slot - areas::arcs.start) / size_with_events<ArcCosts>(width_);
  }

  // What is still open is closed with the thread's totals.
  void read_values(uint64_t offset, uint64_t* values) const {
    for (size_t event = 0; event < width_; ++event) {
      const uint64_t unit = event == instructions ? settings_.ticks_per_instruction() : 1;
      uint64_t value = slab_.at(offset + event * sizeof value);
      if (value > INT64_MAX) value += totals_origin + totals_[event] * unit;
      values[event] = value > INT64_MAX ? 0 : std::min(value / unit, totals_[event]);
    }
  }

  Row read_arc_costs(Slot slot) const {
    Row row{slab_.at(slot + offsetof(ArcCosts, calls))};
    read_values(slot + offsetof(ArcCosts, inclusive), &row[1]);
    return row;
  }

  void read_arcs(const CostTable<Slot>& from_paths) {
    const size_t width = width_ + 1;
    std::vector<uint64_t> sums(log_.arcs.size() * width);
    std::vector<bool> is_taken(log_.arcs.size());
    for (size_t row = 0; row < from_paths.size(); ++row) {
      const size_t arc = arc_index(from_paths.key(row));
      if (arc >= log_.arcs.size()) continue;
      is_taken[arc] = true;
      for (size_t column = 0; column < width; ++column)
        sums[arc * width + column] += from_paths.values(row)[column];
    }
    for (size_t arc = 0; arc < log_.arcs.size(); ++arc) {
      const ArcRecord* record = log_.arcs[arc];
      if (record == nullptr) continue;
      Row row = read_arc_costs(record->slot);
      uint64_t any = 0;
      for (size_t column = 0; column < width; ++column)
        any |= row[column] += sums[arc * width + column];
      if (any == 0 && !is_taken[arc]) continue;
      row[0] &= ~ArcCosts::was_taken;
      costs_.arcs.add({log_.place_of(record->site), log_.entry_of(record->function)},
                      std::span(row).first(width));
    }
  }

  // A context's own cost stands at its function's entry, and its callers stand at their calls.
  void read_contexts() {
    struct Frames {
      uint32_t caller = SharedNames::none;
      uint32_t own = SharedNames::none;
    };
    const uint32_t node_size = size_with_events<ContextNode>(width_);
    const auto count = std::min(slab_.at<uint32_t>(offsetof(ThreadSlab, context_count)),
                                (areas::contexts.end - areas::contexts.start) / node_size);
    std::vector<Frames> frames(count);
    for (uint32_t index = 1; index < count; ++index) {
      const Slot node = areas::contexts.start + index * node_size;
      const uint32_t parent =
          (slab_.at<Slot>(node + offsetof(ContextNode, parent)) - areas::contexts.start) /
          node_size;
      const auto key = slab_.at<Slot>(node + offsetof(ContextNode, key));
      const size_t arc = arc_index(key & ContextNode::arc_bits);
      if (parent >= index) continue;
      Frames& found = frames[index] = frames[parent];
      if (key == ContextNode::folded) {
        found.own = names_.context(found.own, SharedNames::folded);
      } else if (const ArcRecord* call = arc < log_.arcs.size() ? log_.arcs[arc] : nullptr) {
        const Place site = log_.place_of(call->site);
        const bool has_site = site != 0 && found.own != SharedNames::none;
        found.caller = has_site ? names_.context(found.caller, site) : found.own;
        found.own = names_.context(found.caller, log_.entry_of(call->function));
      }
      EventValues values{};
      read_values(node + offsetof(ContextNode, self), values.data());
      if (found.own != SharedNames::none && std::ranges::any_of(values, std::identity()))
        costs_.contexts.add(found.own, std::span(values).first(width_));
    }
  }

  void read_regions() {
    std::map<Slot, uint32_t> numbers{{0, SharedNames::none}};
    for (const RegionRecord* region : log_.regions) {
      const auto* name = reinterpret_cast<const char*>(region + 1);
      const uint32_t number = names_.region(
          numbers[region->parent], {name, strnlen(name, region->header.size - sizeof *region)});
      numbers[region->slot] = number;
      const Row row = read_arc_costs(region->slot);
      if (row[0] != 0 || row[1] != 0) costs_.regions.add(number, std::span(row).first(width_ + 1));
    }
  }

  const SlabCopy slab_;
  const LogIndex& log_;
  SharedNames& names_;
  const EngineSettings settings_;
  const uint32_t width_;
  EventValues totals_{};
  ThreadCosts costs_;
};

}  // namespace

ThreadCosts read_thread_costs(const SharedSession& session, uint32_t extent, ProcessLog& log,
                              SharedNames& names) {
  return SlabReader(session, extent, log, names).read();
}

}  // namespace tally
