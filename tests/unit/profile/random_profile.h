#pragma once

#include <random>

#include "profile/profile.h"

namespace tally {

// Makes valid profiles with something in every table, and numbers of every size.
class RandomProfile {
public:
  // Numbers of fewer bits can be added up.
  explicit RandomProfile(uint64_t seed, unsigned bits = 64) : random_(seed), bits_(bits) {}

  Profile make(size_t rows) {
    Profile p;
    for (const char* name : {"instructions", "cpu_time", "bytes"}) {
      p.events.push_back({name, text(), Accuracy(below(4)), below(2) == 0});
    }
    p.has_call_counts = below(2) == 0;
    for (size_t row = 0; row < rows; ++row) {
      if (row < 3) add_run(p);
      add_code(p);
      add_costs(p);
      add_data(p);
    }
    return p;
  }

private:
  uint32_t below(size_t limit) { return random_() % limit; }
  uint64_t number() { return below(4) == 0 ? 0 : random_() >> (64 - bits_) >> below(bits_); }
  uint32_t small() { return number(); }
  std::vector<uint64_t> values() { return {number(), 0, number()}; }
  std::string text() {
    std::string bytes(below(6), ' ');
    for (char& byte : bytes) byte = static_cast<char>(random_());
    return bytes;
  }
  template <typename Row>
  Id<Row> one_of(const Table<Row>& table) {
    return {below(table.size())};
  }
  template <typename Row>
  Id<Row> maybe(const Table<Row>& table) {
    return table.empty() || below(3) == 0 ? Id<Row>{} : one_of(table);
  }

  void add_run(Profile& p) {
    Run run{text(), text(), {text(), "", text()}, text(), text(), number(), number()};
    if (below(2) == 0) run.exit_code = static_cast<int32_t>(below(3)) - 1;
    if (below(2) == 0) run.exit_signal = below(64);
    if (below(2) == 0) run.rank = small();
    run.settings = {{text(), text()}, {"rate", ""}};
    run.notes = {text()};
    p.runs.add(run);
    p.processes.add({one_of(p.runs), small(), small(), {text()}});
    p.threads.add({one_of(p.processes), small(), text()});
    p.modules.add({text(), text(), {{below(9), text()}, {uint64_t{1} << 63, text()}}});
    p.modules.add({text()});
  }

  void add_code(Profile& p) {
    p.files.add({text(), number()});
    p.functions.add(
        {text(), text(), maybe(p.modules), maybe(p.files), small(), number(), number()});
    p.positions.add({one_of(p.functions), maybe(p.files), small(), small(), maybe(p.positions)});
    p.locations.add({maybe(p.modules), number(), maybe(p.functions), maybe(p.positions)});
    p.stacks.add({maybe(p.stacks), one_of(p.locations)});
    p.regions.add({maybe(p.regions), text()});
  }

  void add_costs(Profile& p) {
    p.self_costs.add({one_of(p.locations), maybe(p.threads)}, values());
    p.arcs.add({maybe(p.locations), one_of(p.locations), maybe(p.threads), number()}, values());
    p.branches.push_back(
        {one_of(p.locations), one_of(p.locations), BranchKind(below(3)), number()});
    p.line_counts.push_back(
        {one_of(p.functions), one_of(p.files), small(), number(), CountKind(below(3))});
    p.call_sites.add({maybe(p.locations), one_of(p.locations), maybe(p.threads), number()},
                     values());
    p.locks.add({LockKind(below(3)), text(), maybe(p.modules), number(), maybe(p.files), small()});
    const StackId holder = maybe(p.stacks);
    p.lock_waits.add({one_of(p.locks), HolderState(holder ? 3 + below(4) : below(3)), holder});
    p.stack_costs.add({one_of(p.stacks), maybe(p.threads), maybe(p.regions), maybe(p.lock_waits)},
                      values());
    p.samples.push_back({number(), below(p.stack_costs.size())});
    p.heap_spans.push_back({below(p.stack_costs.size()), 0, number(), number()});
    p.heap_figures.push_back(
        {below(p.stack_costs.size()), HeapFigure::Kind(below(5)), number(), number(), number()});
    p.region_costs.add({one_of(p.regions), maybe(p.threads), number()}, values());
    p.call_durations.push_back({one_of(p.functions), number(), number()});
    p.rank_spreads.push_back({maybe(p.functions), below(3), below(2) == 0, 1 + below(9), number(),
                              number(), number(), small()});
  }

  void add_data(Profile& p) {
    p.data_types.add({text(),
                      100,
                      maybe(p.files),
                      small(),
                      {{text(), text(), below(9), below(9), small()}, {text(), text(), 50}}});
    p.data_objects.add({DataKind(below(5)),
                        text(),
                        text(),
                        maybe(p.modules),
                        maybe(p.files),
                        small(),
                        number(),
                        number(),
                        {{one_of(p.locations)}}});
    DataCost cost{one_of(p.locations), maybe(p.threads), one_of(p.data_objects),
                  maybe(p.data_types), number()};
    for (const auto figure : DataCost::figures) cost.*figure = number();
    cost.used_bytes = std::min(cost.used_bytes, cost.fetched_bytes);
    p.data_costs.push_back(cost);
    p.line_transfers.push_back({cost.location, cost.thread, cost.object, cost.type,
                                DataCost::any_offset, below(2) == 0, maybe(p.locations),
                                maybe(p.threads), one_of(p.data_objects), maybe(p.data_types),
                                number(), number(), number()});
  }

  std::mt19937_64 random_;
  unsigned bits_;
};

}  // namespace tally
