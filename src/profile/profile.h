#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/code.h"
#include "profile/cost_table.h"
#include "profile/data.h"
#include "profile/heap.h"
#include "profile/locks.h"
#include "profile/run.h"

namespace tally {

using StackId = Id<struct StackNode>;
using RegionId = Id<struct Region>;

// In every row below, the thread is none where it is unknown.

struct SelfCost {
  LocationId location;
  ThreadId thread;
  bool operator==(const SelfCost&) const = default;
};

// Calls from one site to one function. Its values are the inclusive cost of the calls that were
// the callee's outermost activation, so a function's inclusive cost is the sum of the arcs into it.
// Work that nobody called (a thread's start, the frames that a forked child inherits) has an arc
// with no calls, and no site if there is no caller.
struct Arc {
  LocationId site;
  LocationId callee;
  ThreadId thread;
  uint64_t calls = 0;
  bool operator==(const Arc&) const = default;
};

enum class BranchKind : uint8_t { taken, not_taken, jump };

// A conditional branch has a `taken` and a `not_taken` edge, even if one never ran.
struct BranchEdge {
  LocationId from;
  LocationId to;
  BranchKind kind = BranchKind::jump;
  uint64_t count = 0;
  bool operator==(const BranchEdge&) const = default;
};

// What the count of a line is. A sum of counts has the last of their kinds.
enum class CountKind : uint8_t {
  exact,
  estimated,      // the binary leaves it in doubt
  vector_passes,  // through vectorised code, where one pass may run the line several times
};

// How often an executable line ran in one function; 0 marks an unexecuted line.
struct LineCount {
  FunctionId function;
  FileId file;
  uint32_t line = 0;
  uint64_t count = 0;
  CountKind kind = CountKind::exact;
  bool operator==(const LineCount&) const = default;
};

// A call stack: its caller's stack plus one frame. A caller's id is below its callees'.
struct StackNode {
  StackId caller;
  LocationId location;
  bool operator==(const StackNode&) const = default;
};

// Cost spent with exactly this stack.
struct StackCost {
  StackId stack;
  ThreadId thread;
  RegionId region;
  LockWaitId wait;
  bool operator==(const StackCost&) const = default;
};

// When one of the samples summed in a row of `stack_costs` was taken.
struct TimedSample {
  uint64_t time = 0;  // nanoseconds since the start of its run
  uint32_t stack_cost_row = 0;
  bool operator==(const TimedSample&) const = default;
};

// A named stretch that the program marked. A parent's id is below its children's.
struct Region {
  RegionId parent;
  std::string name;
  bool operator==(const Region&) const = default;
};

// Its values include those of nested regions.
struct RegionCost {
  RegionId region;
  ThreadId thread;
  uint64_t entries = 0;
  bool operator==(const RegionCost&) const = default;
};

// How many calls of a function took about `nanoseconds` each, from entry to exit.
struct CallDuration {
  FunctionId function;
  uint64_t nanoseconds = 0;
  uint64_t calls = 0;
  bool operator==(const CallDuration&) const = default;
};

// How one cost of a function differed between the ranks that were merged. A rank that never ran
// the function counts as 0. An inclusive row with no function is the total of `lagging_rank` alone.
struct RankSpread {
  FunctionId function;  // none for the total of the whole rank
  uint32_t event = 0;
  bool inclusive = false;
  uint32_t ranks = 0;
  uint64_t minimum = 0;
  uint64_t sum = 0;
  uint64_t maximum = 0;
  uint32_t lagging_rank = 0;  // the one with the maximum
  bool operator==(const RankSpread&) const = default;
};

// Of several runs of a benchmark, the last of their outcomes stands.
enum class BenchmarkOutcome : uint8_t {
  measured,
  skipped,
  error,   // it said that it cannot run
  failed,  // it crashed, or its test failed
};

struct BenchmarkTotal {
  uint64_t cost = 0;
  bool operator==(const BenchmarkTotal&) const = default;
};

// What `tally bench` measured: a timed loop, a test or a region. Its thread holds the costs of all
// its iterations; analysis/benchmarks.h turns them into those of one.
struct Benchmark {
  std::string name;
  BenchmarkOutcome outcome = BenchmarkOutcome::measured;
  std::string remark;  // why it has no figures, or why they may vary
  ThreadId thread;     // none if it has no figures
  uint64_t iterations = 0;
  std::vector<BenchmarkTotal> totals;  // for each event, over all iterations
  // Its part of the profile's tables, which have no threads.
  std::vector<BranchEdge> branches;
  std::vector<LineCount> line_counts;
  bool operator==(const Benchmark&) const = default;
};

// Whether the pattern is that name, or a glob that matches it.
bool names_benchmark(const std::string& pattern, const std::string& name);
// Whether any of the patterns names it, or there are none.
bool is_chosen_benchmark(const std::vector<std::string>& patterns, const std::string& name);

// Everything measured in one or more runs. A collector fills the tables that it has data for.
//
// `self_costs` is always complete: an event's total is the sum of its column. An event's inclusive
// costs come from `stack_costs` if it has any there, and otherwise from `arcs`.
//
// A new member, here or in a row, needs a line in file/schema.h and in file/tally.proto.
struct Profile {
  std::vector<Event> events;
  Table<Run> runs;
  Table<Process> processes;
  Table<Thread> threads;

  Table<Module> modules;
  Table<SourceFile> files;
  Table<Function> functions;
  Table<Position> positions;
  Table<Location> locations;

  CostTable<SelfCost> self_costs;
  CostTable<Arc> arcs;
  // The calls of probed functions again, by the instruction that they return to. An arc's site is
  // only the nearest probed function.
  CostTable<Arc> call_sites;
  bool has_call_counts = false;
  std::vector<BranchEdge> branches;
  std::vector<LineCount> line_counts;

  Table<StackNode> stacks;
  CostTable<StackCost> stack_costs;
  std::vector<TimedSample> samples;
  Table<Lock> locks;
  Table<LockWait> lock_waits;

  Table<Region> regions;
  CostTable<RegionCost> region_costs;
  std::vector<CallDuration> call_durations;
  std::vector<RankSpread> rank_spreads;
  std::vector<Benchmark> benchmarks;

  std::vector<ProcessHeap> heaps;
  std::vector<HeapSpan> heap_spans;
  std::vector<HeapFigure> heap_figures;

  Table<DataType> data_types;
  Table<DataObject> data_objects;
  std::vector<DataCost> data_costs;
  std::vector<LineTransfer> line_transfers;

  std::optional<size_t> find_event(std::string_view name) const;
  std::vector<uint64_t> totals() const;
  bool operator==(const Profile&) const = default;
};

}  // namespace tally
