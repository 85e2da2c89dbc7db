#include "analysis/benchmarks.h"

#include <fmt/core.h>

#include <map>

#include "analysis/row_edits.h"
#include "analysis/selection.h"
#include "base/text.h"
#include "profile/numbers.h"

namespace tally {
namespace {

// A line that ran in some iterations only must not look as if it never ran.
std::vector<LineCount> lines_of_one_iteration(const Profile& profile) {
  std::vector<LineCount> lines = profile.line_counts;
  using Key = std::tuple<FunctionId, FileId, uint32_t>;
  std::map<Key, LineCount*> rows;
  for (LineCount& line : lines) {
    line = {line.function, line.file, line.line};
    rows[{line.function, line.file, line.line}] = &line;
  }
  for (const Benchmark& benchmark : profile.benchmarks) {
    std::map<Key, uint64_t> counts;
    for (const LineCount& own : benchmark.line_counts) {
      const auto row = rows.find({own.function, own.file, own.line});
      if (row == rows.end() || own.count == 0 || benchmark.iterations == 0) continue;
      counts[row->first] += own.count;
      row->second->kind = std::max(row->second->kind, own.kind);
    }
    for (const auto& [key, count] : counts) {
      LineCount& line = *rows[key];
      line.count +=
          std::max<uint64_t>((count + benchmark.iterations / 2) / benchmark.iterations, 1);
      if (count % benchmark.iterations != 0) line.kind = std::max(line.kind, CountKind::estimated);
    }
  }
  return lines;
}

std::vector<BranchEdge> branches_of_benchmarks(const Profile& profile) {
  std::map<std::tuple<LocationId, LocationId, BranchKind>, uint64_t> counts;
  for (const Benchmark& benchmark : profile.benchmarks) {
    for (const BranchEdge& edge : benchmark.branches)
      counts[{edge.from, edge.to, edge.kind}] += edge.count;
  }
  std::vector<BranchEdge> branches;
  for (const auto& [key, count] : counts)
    branches.push_back({get<0>(key), get<1>(key), get<2>(key), count});
  return branches;
}

class IterationScaler {
public:
  IterationScaler(Profile& profile, uint64_t wanted)
      : profile_(profile), wanted_(wanted), measured_(profile.threads.size(), wanted) {
    for (const Benchmark& benchmark : profile.benchmarks) {
      if (benchmark.thread) measured_[benchmark.thread.index] = benchmark.iterations;
    }
  }

  void run() {
    for (size_t event = 0; event < profile_.events.size(); ++event) {
      is_rounded_ = false;
      apportion(profile_.self_costs, event);
      apportion(profile_.stack_costs, event);
      for (size_t row = 0; row < profile_.arcs.size(); ++row)
        round(profile_.arcs.values(row)[event], profile_.arcs.key(row).thread);
      profile_.events[event].inclusive_is_estimated |= is_rounded_;
      has_rounded_any_ |= is_rounded_;
    }
    for (size_t row = 0; row < profile_.arcs.size(); ++row)
      round(profile_.arcs.key(row).calls, profile_.arcs.key(row).thread);
    if (has_rounded_any_)
      add_note(profile_,
               "iterations differ, so the costs of code are means, rounded to whole numbers");
  }

private:
  uint64_t measured_in(ThreadId thread) const { return thread ? measured_[thread.index] : wanted_; }

  // Returns the remainder.
  uint64_t divide(uint64_t& value, ThreadId thread) {
    const __uint128_t product = __uint128_t{value} * wanted_;
    const auto remainder = static_cast<uint64_t>(product % measured_in(thread));
    value = static_cast<uint64_t>(product / measured_in(thread));
    is_rounded_ |= remainder != 0;
    return remainder;
  }

  void round(uint64_t& value, ThreadId thread) {
    const uint64_t remainder = divide(value, thread);
    if (remainder > (measured_in(thread) - 1) / 2) ++value;
  }

  // The largest remainders are rounded up, so that each benchmark's total stays right.
  template <typename Key>
  void apportion(CostTable<Key>& table, size_t event) {
    std::map<ThreadId, std::vector<std::pair<uint64_t, size_t>>> remainders;
    for (size_t row = 0; row < table.size(); ++row) {
      const ThreadId thread = table.key(row).thread;
      if (const uint64_t remainder = divide(table.values(row)[event], thread); remainder != 0)
        remainders[thread].emplace_back(remainder, row);
    }
    for (auto& [thread, rows] : remainders) {
      __uint128_t sum = measured_in(thread) / 2;
      for (const auto& [remainder, row] : rows) sum += remainder;
      std::ranges::sort(rows, std::greater());
      rows.resize(std::min(rows.size(), static_cast<size_t>(sum / measured_in(thread))));
      for (const auto& [remainder, row] : rows) ++table.values(row)[event];
    }
  }

  Profile& profile_;
  const uint64_t wanted_;
  std::vector<uint64_t> measured_;  // by thread
  bool is_rounded_ = false;
  bool has_rounded_any_ = false;
};

}  // namespace

void keep_benchmarks(Profile& profile, const std::function<bool(const Benchmark&)>& keep) {
  if (profile.benchmarks.empty()) return;
  std::erase_if(profile.benchmarks, [&](const Benchmark& row) { return !keep(row); });
  std::vector<LineCount> lines = lines_of_one_iteration(profile);
  std::vector<BranchEdge> branches = branches_of_benchmarks(profile);
  std::vector<Benchmark> kept = std::move(profile.benchmarks);
  std::vector<bool> stays(profile.threads.size());
  for (Benchmark& benchmark : kept) {
    if (benchmark.thread) stays[benchmark.thread.index] = true;
    benchmark.branches = {};
    benchmark.line_counts = {};
  }
  profile.benchmarks = {};
  keep_threads(profile, [&](const Thread& row) { return stays[profile.threads.id_of(row).index]; });
  profile.benchmarks = std::move(kept);
  profile.line_counts = std::move(lines);
  profile.branches = std::move(branches);
}

void sum_benchmarks(Profile& profile) {
  if (profile.benchmarks.empty()) return;
  Costs totals(profile.threads.size(), profile.events.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    if (const ThreadId thread = profile.self_costs.key(row).thread)
      totals.add(thread.index, profile.self_costs.values(row));
  }
  for (Benchmark& benchmark : profile.benchmarks) {
    if (!benchmark.thread) continue;
    benchmark.totals.clear();
    for (const uint64_t total : totals[benchmark.thread.index]) benchmark.totals.push_back({total});
  }
}

void scale_benchmarks(Profile& profile, uint64_t iterations) {
  if (!profile.benchmarks.empty()) IterationScaler(profile, iterations).run();
}

void scale_to_one_iteration(Profile& profile) {
  if (profile.benchmarks.empty()) return;
  add_note(profile,
           "costs are for one iteration of each benchmark; only the counts of branches are for all "
           "that were measured");
  scale_benchmarks(profile, 1);
}

double cost_per_iteration(const Benchmark& benchmark, size_t event) {
  return benchmark.thread ? share_of(benchmark.totals[event].cost, benchmark.iterations) : 0;
}

std::string_view name_of(BenchmarkOutcome outcome) {
  constexpr std::string_view names[] = {"measured", "skipped", "error", "failed"};
  return names[static_cast<size_t>(outcome)];
}

std::string advice_on_timed_harness(const Profile& profile) {
  constexpr std::pair<std::string_view, std::string_view> others[] = {
      {"Catch::Benchmark::", "Catch2"},
      {"ankerl::nanobench::", "nanobench"},
      {"criterion::", "Criterion"},
      {"divan::", "Divan"},
      {"test::bench::ns_iter_inner", "cargo bench"},
      {"testing.(*B).launch", "Go's testing package"}};
  std::string advice;
  for (const Location& location : profile.locations) {
    const std::string& name = profile.functions[location.function].name;
    if (name.starts_with("benchmark::State::StartKeepRunning")) {
      return "Google Benchmark chooses its iterations by time, so these counts will not repeat; "
             "'tally bench' gives exact ones for each benchmark";
    }
    for (const auto& [scope, harness] : others) {
      if (!advice.empty() || !name.starts_with(scope)) continue;
      advice = fmt::format(
          "{} chooses its iterations by time, so these counts may not repeat; mark regions, and "
          "'tally bench' gives exact ones for one entry",
          harness);
    }
  }
  return advice;
}

}  // namespace tally
