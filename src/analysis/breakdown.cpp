#include "analysis/breakdown.h"

#include <numeric>
#include <tuple>

#include "analysis/breakdown_rows.h"
#include "analysis/events.h"
#include "analysis/function_costs.h"
#include "analysis/leaf_groups.h"
#include "analysis/lookup.h"
#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

using Row = Breakdown::Row;

// Those that belong in a list even without a cost: the ends of arcs and, in coverage data, all.
std::vector<bool> measured_functions(const Profile& profile) {
  std::vector<bool> measured(profile.functions.size());
  for (const Arc& arc : profile.arcs.keys()) {
    measured[function_at(profile, arc.callee).index] = true;
    if (arc.site) measured[function_at(profile, arc.site).index] = true;
  }
  if (std::ranges::none_of(profile.events, counts_lines)) return measured;
  for (const LineCount& line : profile.line_counts) measured[line.function.index] = true;
  return measured;
}

Breakdown by_function(const Profile& profile) {
  const FunctionCosts costs(profile);
  Breakdown result = empty_breakdown(profile, Grouping::function);
  for (size_t event = 0; event < profile.events.size(); ++event) {
    result.has_inclusive[event] = costs.has_inclusive(event);
  }
  const std::vector<bool> measured = measured_functions(profile);
  std::vector<bool> inlined(profile.functions.size());
  for (const Position& position : profile.positions) {
    if (position.inlined_at) inlined[position.function.index] = true;
  }
  for (const Function& function : profile.functions) {
    const FunctionId id = profile.functions.id_of(function);
    if (!costs.ran(id) && !measured[id.index]) continue;
    result.self.add(result.rows.size(), costs.self[id.index]);
    result.inclusive.add(result.rows.size(), costs.inclusive[id.index]);
    result.rows.push_back({function.name, id, function.file, function.line, function.module});
    Row& row = result.rows.back();
    row.is_inlined = inlined[id.index] && costs.calls[id.index] == 0 && function.size == 0;
    if (profile.has_call_counts && !row.is_inlined) row.count = costs.calls[id.index];
  }
  return result;
}

// Rows for lines, files or modules.
class CodeGrouper {
public:
  CodeGrouper(const Profile& profile, Grouping by)
      : profile_(profile), result_(empty_breakdown(profile, by)), index_(result_) {}

  Breakdown finish() {
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      result_.self.add(row_of(profile_.self_costs.key(row).location),
                       profile_.self_costs.values(row));
    }
    if (result_.by == Grouping::line) add_line_counts();
    add_inclusive();
    return std::move(result_);
  }

private:
  uint32_t row_of(LocationId location) {
    const Position position = position_at(profile_, location);
    if (result_.by == Grouping::line) return line_row(position);
    const ModuleId module = location ? profile_.locations[location].module : ModuleId{};
    if (result_.by == Grouping::module) return module_row(module);
    const bool use_declaration = !position.file && position.function;
    const FileId file =
        use_declaration ? profile_.functions[position.function].file : position.file;
    if (!file) return module_row(module);
    return index_.row(pair_key(1, file.index),
                      [&] { return Row{.name = profile_.files[file].path, .file = file}; });
  }

  uint32_t module_row(ModuleId module) {
    return index_.row(module.index, [&] {
      std::string name(module ? base_name(path_of(profile_, module)) : "[unknown]");
      if (result_.by == Grouping::file && !name.starts_with('['))
        name = fmt::format("[no source: {}]", name);
      return Row{.name = name, .module = module};
    });
  }

  // Code without lines gets one row for each function.
  uint32_t line_row(const Position& position) {
    const bool has_line = position.file && position.line != 0;
    const uint64_t key =
        has_line ? pair_key(position.file.index + 1, position.line) : position.function.index;
    return index_.row(key, [&] {
      if (!has_line) return Row{"[no line]", position.function};
      const std::string_view file = base_name(path_of(profile_, position.file));
      return Row{fmt::format("{}:{}", file, position.line), position.function, position.file,
                 position.line};
    });
  }

  void add_line_counts() {
    for (const LineCount& line : profile_.line_counts) {
      if (!line.file || line.line == 0) continue;
      const uint32_t row = line_row({line.function, line.file, line.line});
      result_.rows[row].count = capped_sum(result_.rows[row].count.value_or(0), line.count);
      result_.rows[row].count_kind = std::max(result_.rows[row].count_kind, line.kind);
    }
  }

  // A stack that ends in no particular line would give its cost to its function's first.
  std::vector<InclusiveSource> sources_for_lines() const {
    std::vector<InclusiveSource> sources = sources_of_calls(profile_);
    for (size_t event = 0; event < sources.size(); ++event) {
      if (sources[event] == InclusiveSource::stacks && has_cost(profile_.arcs, event) &&
          !stacks_end_in_instructions(profile_, event))
        sources[event] = InclusiveSource::arcs;
    }
    return sources;
  }

  // Arcs cannot tell whether a call left a file or module and came back, so only lines use them.
  void add_inclusive() {
    std::vector<uint32_t> row_of_node;
    for (const StackNode& node : profile_.stacks) row_of_node.push_back(row_of(node.location));
    Costs calls(0, profile_.events.size());
    for (size_t row = 0; row < profile_.arcs.size() && result_.by == Grouping::line; ++row) {
      const LocationId site = profile_.arcs.key(row).site;
      if (!site) continue;
      const uint32_t line = row_of(site);
      calls.resize(result_.rows.size());
      std::ranges::transform(calls[line], profile_.arcs.values(row), calls[line].begin(),
                             capped_sum);
    }
    calls.resize(result_.rows.size());

    result_.inclusive = inclusive_over_stacks(profile_, row_of_node, result_.rows.size());
    const std::vector<InclusiveSource> sources =
        result_.by == Grouping::line ? sources_for_lines() : inclusive_sources(profile_);
    for (size_t event = 0; event < sources.size(); ++event) {
      const bool from_stacks = sources[event] == InclusiveSource::stacks;
      result_.has_inclusive[event] =
          from_stacks || (sources[event] == InclusiveSource::arcs && result_.by == Grouping::line);
      for (size_t row = 0; row < result_.rows.size(); ++row) {
        const uint64_t self = result_.self[row][event];
        uint64_t& cost = result_.inclusive[row][event];
        cost = from_stacks ? std::max(cost, self)
                           : std::min(capped_sum(self, calls[row][event]), result_.totals[event]);
      }
    }
  }

  const Profile& profile_;
  Breakdown result_;
  RowIndex index_;
};

}  // namespace

const std::vector<std::string>& grouping_names() {
  static const std::vector<std::string> names = {"function", "line",      "file", "module",
                                                 "thread",   "process",   "rank", "region",
                                                 "lock",     "benchmark", "data", "field"};
  return names;
}

const std::string& name_of(Grouping grouping) {
  return grouping_names()[static_cast<size_t>(grouping)];
}

std::string plural_of(Grouping grouping) {
  return name_of(grouping) + (grouping == Grouping::process ? "es" : "s");
}

bool Breakdown::has_counts() const {
  return std::any_of(rows.begin(), rows.end(), [](const Row& row) { return row.count; });
}

Breakdown break_down(const Profile& profile, Grouping by) {
  switch (by) {
    case Grouping::function:
      return by_function(profile);
    case Grouping::line:
    case Grouping::file:
    case Grouping::module:
      return CodeGrouper(profile, by).finish();
    case Grouping::region:
      return by_region(profile);
    case Grouping::benchmark:
      if (profile.benchmarks.empty()) fail("this profile has no benchmarks: see 'tally bench'");
      return by_task(profile, Grouping::thread);
    case Grouping::data:
    case Grouping::field:
      fail("only 'tally report' has rows by {}", name_of(by));
    default:
      return by_task(profile, by);
  }
}

std::vector<uint32_t> ranked_rows(const Breakdown& breakdown, size_t event, SortKey key) {
  const auto weight = [&](uint32_t row) {
    const bool has_event = event < breakdown.totals.size();
    const uint64_t self = has_event ? breakdown.self[row][event] : 0;
    const uint64_t inclusive = has_event ? breakdown.inclusive[row][event] : 0;
    const uint64_t count = breakdown.rows[row].count.value_or(0);
    if (key == SortKey::self) return std::tuple(self, inclusive, count);
    if (key == SortKey::inclusive) return std::tuple(inclusive, ~self, count);
    if (key == SortKey::count) return std::tuple(count, self, inclusive);
    return std::tuple<uint64_t, uint64_t, uint64_t>();
  };
  std::vector<uint32_t> order(breakdown.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](uint32_t left, uint32_t right) {
    if (weight(left) != weight(right)) return weight(left) > weight(right);
    return std::tie(breakdown.rows[left].name, left) < std::tie(breakdown.rows[right].name, right);
  });
  return order;
}

std::string region_path(const Profile& profile, RegionId region) {
  std::string path = profile.regions[region].name;
  while ((region = profile.regions[region].parent)) {
    path.insert(0, profile.regions[region].name + "/");
  }
  return path;
}

}  // namespace tally
