#include "formats/gcov/gcov.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "base/error.h"
#include "formats/gcov/flow.h"
#include "formats/gcov/lines.h"
#include "profile/profile_builder.h"
#include "profile/sum_limit.h"
#include "symbols/demangle.h"
#include "symbols/source_files.h"

namespace tally {
namespace gcov {
namespace {

// Clang records no working directory, and reproducible builds a false one.
std::string source_path(const Unit& unit, const std::string& notes_path, std::string_view file) {
  const std::string_view recorded = unit.working_directory;
  if (file.starts_with('/') || (recorded.starts_with('/') && !recorded.starts_with("/proc/"))) {
    return join_path(recorded, file);
  }
  std::error_code ignored;
  for (std::filesystem::path folder = notes_path; folder.has_relative_path();) {
    folder = folder.parent_path();
    if (std::filesystem::exists(folder / file, ignored)) return join_path(folder.native(), file);
  }
  return std::string(file);
}

// Functions and locations get no module, so that those of a header add up over the units.
class UnitImporter {
public:
  UnitImporter(const Unit& unit, const std::string& notes_path, Profile& profile)
      : unit_(unit), notes_path_(notes_path), builder_(profile) {}

  void run() {
    std::vector<FunctionId> functions;
    for (const FlowGraph& graph : unit_.functions) functions.push_back(add_function(graph));
    for (const CountedLine& line : count_lines(unit_)) {
      const FunctionId function = functions[line.function];
      builder_.add(LineCount{function, file(line.file), line.line, line.count});
      builder_.add(SelfCost{location(function, line.file, line.line)}, {&line.count, 1});
    }
  }

private:
  FileId file(std::string_view name) {
    FileId& id = files_[name];
    if (!id) id = builder_.file(source_path(unit_, notes_path_, name));
    return id;
  }

  // The number of a block tells apart the branches of one line.
  LocationId location(FunctionId function, std::string_view name, uint32_t line,
                      uint32_t block = 0) {
    return builder_.location(
        {{}, 0, function, builder_.position({function, file(name), line, block})});
  }

  FunctionId add_function(const FlowGraph& graph) {
    const FunctionId function = builder_.function({short_name(graph.symbol),
                                                   std::string(graph.symbol),
                                                   {},
                                                   file(graph.file),
                                                   graph.first_line});
    const uint64_t calls = at_least_zero(graph.blocks[entry_block].count);
    const uint64_t no_cost = 0;
    builder_.add(Arc{{}, location(function, graph.file, graph.first_line), {}, calls},
                 {&no_cost, 1});
    for (uint32_t block = 0; block < graph.blocks.size(); ++block) {
      add_branch(graph, function, block);
    }
    return function;
  }

  void add_branch(const FlowGraph& graph, FunctionId function, uint32_t block) {
    std::vector<const FlowArc*> arcs;
    for (const uint32_t arc : graph.blocks[block].arcs_out) {
      if (!graph.arcs[arc].fake) arcs.push_back(&graph.arcs[arc]);
    }
    const std::vector<LineRun>& runs = graph.blocks[block].runs;
    const auto run = std::find_if(runs.rbegin(), runs.rend(), has_lines);
    if (arcs.size() < 2 || run == runs.rend()) return;
    const uint32_t line = unit_.from_clang ? run->lines.back() : std::ranges::max(run->lines);
    const LocationId from = location(function, run->file, line, block);

    if (!unit_.from_clang) std::ranges::stable_sort(arcs, {}, &FlowArc::to);
    const FlowArc* straight_on = fall_through(arcs);
    for (const FlowArc* arc : arcs) {
      const std::vector<LineRun>& target = graph.blocks[arc->to].runs;
      const auto start = std::ranges::find_if(target, has_lines);
      const LocationId to = start == target.end()
                                ? location(function, run->file, line, arc->to)
                                : location(function, start->file, start->lines.front(), arc->to);
      const BranchKind kind = arcs.size() > 2      ? BranchKind::jump
                              : arc == straight_on ? BranchKind::not_taken
                                                   : BranchKind::taken;
      builder_.add(BranchEdge{from, to, kind, at_least_zero(arc->count)});
    }
  }

  static bool has_lines(const LineRun& run) { return !run.lines.empty(); }

  // Where no arc is marked, as with clang, it is the one to the nearest later block.
  static const FlowArc* fall_through(const std::vector<const FlowArc*>& arcs) {
    return std::ranges::min(arcs, {}, [](const FlowArc* arc) {
      return std::pair(!arc->falls_through, arc->to - arc->from - 1);
    });
  }

  const Unit& unit_;
  const std::string& notes_path_;
  ProfileBuilder builder_;
  std::unordered_map<std::string_view, FileId> files_;
};

// Returns the notes for the user.
std::vector<std::string> solve_unit(Unit& unit, std::string_view name) {
  std::vector<std::string> notes;
  uint64_t all_counts = 0;
  for (FlowGraph& function : unit.functions) {
    const Flow flow = solve_flow(function, unit.from_clang);
    for (const FlowArc& arc : function.arcs) {
      add_within_limit(all_counts, at_least_zero(arc.count), name, "the counters");
    }
    if (flow == Flow::unsolvable) {
      fail("{}: corrupt: the flow graph of {} cannot be solved", name, function.symbol);
    }
    if (flow == Flow::contradictory && notes.empty()) {
      notes.push_back(fmt::format(
          "The counters of {} contradict each other, so some counts are wrong. Threads do that "
          "without -fprofile-update=atomic{}.",
          short_name(function.symbol),
          unit.from_clang ? ", and with clang so do exit, longjmp and exceptions" : ""));
    }
  }
  return notes;
}

}  // namespace
}  // namespace gcov

Profile gcov_profile(const GcovFile& notes, const GcovFile& data) {
  gcov::Unit unit = gcov::parse_notes(notes.name, notes.bytes);
  if (!data.bytes.empty()) gcov::apply_data(unit, notes.name, data.name, data.bytes);
  std::erase_if(unit.functions, [](const gcov::FlowGraph& graph) { return graph.artificial; });

  Profile profile;
  profile.events = {{"line_executions"}};
  profile.has_call_counts = true;
  profile.runs.add({.collector = "gcov", .notes = gcov::solve_unit(unit, notes.name)});
  // The module is there for merging, which refuses the data of another compilation.
  const std::string path = std::filesystem::absolute(notes.name).lexically_normal();
  profile.modules.add({path, fmt::format("{:08x}{:016x}", unit.stamp, hash_source(notes.bytes))});
  gcov::UnitImporter(unit, path, profile).run();
  return profile;
}

}  // namespace tally
