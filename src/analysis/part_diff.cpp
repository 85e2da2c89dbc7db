#include "analysis/part_diff.h"

#include <cmath>
#include <map>
#include <set>

#include "analysis/benchmarks.h"
#include "analysis/lookup.h"
#include "analysis/own_diff.h"
#include "analysis/selection.h"
#include "base/error.h"
#include "base/shell_words.h"
#include "base/text.h"

namespace tally {
namespace {

struct Part {
  std::optional<double> cost;
  std::string remark;
  bool has_failed = false;
  uint64_t iterations = 0;
  std::set<ThreadId> threads;
};
using Parts = std::map<std::string, Part>;

Parts benchmarks_of(const Profile& profile, size_t event) {
  if (profile.benchmarks.empty()) fail("--by benchmark needs two profiles of 'tally bench'");
  Parts parts;
  for (const Benchmark& row : profile.benchmarks) {
    Part& part = parts[row.name] = {.remark = row.remark,
                                    .has_failed = row.outcome >= BenchmarkOutcome::error,
                                    .iterations = row.iterations,
                                    .threads = {row.thread}};
    if (row.thread) part.cost = cost_per_iteration(row, event);
  }
  return parts;
}

Parts regions_of(const Profile& profile, size_t event) {
  if (profile.regions.empty()) return {};
  const Breakdown table = break_down(profile, Grouping::region);
  Parts parts;
  for (size_t row = 0; row < table.rows.size(); ++row) {
    if (table.rows[row].region) parts[table.rows[row].name].cost = table.inclusive[row][event];
  }
  return parts;
}

// The first program is the same one under any name. Another's processes are told apart by their
// arguments only if those are the same in both runs, as names of temporary files are not.
Both<Parts> processes_of(const Both<const Profile*>& profiles, Both<size_t> event) {
  const auto program_of = [](const Process& process) {
    return std::string(process.command.empty() ? "[unnamed]" : base_name(process.command[0]));
  };
  const auto first_program = [&](const Profile& profile) {
    return profile.processes.empty() ? "" : program_of(*profile.processes.begin());
  };
  const auto words_of = [&](const Profile& profile, const Process& process) {
    std::vector<std::string> words = process.command;
    words.resize(std::max<size_t>(words.size(), 1));
    const bool is_first = program_of(process) == first_program(profile);
    words[0] = is_first ? first_program(*profiles.after) : program_of(process);
    return words;
  };
  std::map<std::string, Both<std::set<std::vector<std::string>>>> commands;
  for (const auto& [profile, side] :
       {std::pair(profiles.before, &decltype(commands)::mapped_type::before),
        {profiles.after, &decltype(commands)::mapped_type::after}}) {
    for (const Process& process : profile->processes) {
      const std::vector<std::string> words = words_of(*profile, process);
      (commands[words[0]].*side).insert(words);
    }
  }
  const auto parts_of = [&](const Profile& profile, size_t column) {
    Parts parts;
    const Breakdown table = break_down(profile, Grouping::thread);
    for (size_t row = 0; row < table.rows.size(); ++row) {
      if (!table.rows[row].process) continue;
      std::vector<std::string> words =
          words_of(profile, profile.processes[table.rows[row].process]);
      if (commands[words[0]].before != commands[words[0]].after) words.resize(1);
      Part& part = parts[command_line(words)];
      part.cost = part.cost.value_or(0) + static_cast<double>(table.self[row][column]);
      part.threads.insert(table.rows[row].thread);
    }
    if (parts.empty()) fail("--by process: a profile does not say which process did what");
    return parts;
  };
  return {parts_of(*profiles.before, event.before), parts_of(*profiles.after, event.after)};
}

Profile narrowed(Profile profile, const Part& part, uint64_t iterations) {
  keep_threads(profile, [&](const Thread& row) {
    return part.threads.contains(profile.threads.id_of(row));
  });
  scale_benchmarks(profile, iterations);
  return profile;
}

std::optional<PartChange::Cause> largest_growth(const Diff& diff) {
  const auto has_grown = [](Both<uint64_t> cost) { return cost.after > cost.before; };
  const auto line = std::ranges::find_if(diff.lines, has_grown, &Diff::Line::cost);
  const auto function = std::ranges::find_if(
      diff.functions, [&](Diff::FunctionPair pair) { return has_grown(diff.self(pair)); });
  if (function == diff.functions.end() && line == diff.lines.end()) return std::nullopt;
  const bool is_in_lines = line != diff.lines.end() && (function == diff.functions.end() ||
                                                        diff.after.functions[function->after].file);
  if (!is_in_lines) return {{diff.after.functions[function->after].name}};
  return {{diff.after.functions[diff.functions[line->function].after].name,
           std::string(path_of(diff.after, line->file.after)), line->line.after}};
}

std::optional<PartChange::Cause> cause_of(const Diff& diff, const OwnershipRules& rules) {
  const OwnDiff own(diff, rules);
  const bool has_own_growth = std::ranges::any_of(own.diff.lines, [&](const Diff::Line& line) {
    return line.cost.after > line.cost.before &&
           magnitude(line.cost) >= magnitude(diff.total()) / 20;
  });
  return largest_growth(has_own_growth ? own.diff : diff);
}

double growth_of(const PartChange& part) {
  if (!part.cost.before || !part.cost.after) return -INFINITY;
  return *part.cost.after == *part.cost.before ? 1 : *part.cost.after / *part.cost.before;
}

PartChange compare_part(const std::string& name, const Part* before, const Part* after,
                        std::optional<double> limit) {
  using enum PartChange::Status;
  if (before == nullptr) return {name, added, {{}, after->cost}, after->remark};
  if (after == nullptr) return {name, removed, {before->cost, {}}};
  PartChange change{name, compared, {before->cost, after->cost}, after->remark};
  if (before->cost && after->cost) {
    change.passed = !limit || is_within_limit(*before->cost, *after->cost, *limit);
  } else {
    change.status = before->cost && after->has_failed ? broken : unmeasured;
    change.passed = !limit || change.status != broken;
  }
  return change;
}

}  // namespace

std::string_view name_of(PartChange::Status status) {
  constexpr std::string_view names[] = {"compared", "added", "removed", "unmeasured", "broken"};
  return names[static_cast<size_t>(status)];
}

PartDiff::PartDiff(const Profile& before, const Profile& after, const std::string& event,
                   Grouping grouping, std::optional<double> most_growth,
                   const OwnershipRules& rules)
    : by(grouping), limit(most_growth) {
  const Both<size_t> column{before.find_event(event).value(), after.find_event(event).value()};
  const auto parts_of = by == Grouping::benchmark ? benchmarks_of : regions_of;
  const Both<Parts> found = by == Grouping::process ? processes_of({&before, &after}, column)
                                                    : Both<Parts>{parts_of(before, column.before),
                                                                  parts_of(after, column.after)};
  if (found.before.empty() && found.after.empty())
    fail("--by region: the programs marked no regions");
  for (const auto& [name, part] : found.after) {
    const auto old = found.before.find(name);
    parts.push_back(
        compare_part(name, old != found.before.end() ? &old->second : nullptr, &part, limit));
  }
  for (const auto& [name, part] : found.before) {
    if (!found.after.contains(name)) parts.push_back(compare_part(name, &part, nullptr, limit));
  }
  std::ranges::stable_sort(parts, std::greater(), [](const PartChange& part) {
    return std::pair(!part.passed, growth_of(part));
  });

  constexpr size_t most_causes = 100;
  for (PartChange& part : std::span(parts).first(std::min(parts.size(), most_causes))) {
    if (part.passed || part.status != PartChange::Status::compared) continue;
    if (by == Grouping::region) {
      part.cause = parts[0].cause ? parts[0].cause : cause_of(Diff(before, after, event), rules);
      if (part.cause) part.cause->is_of_whole_profile = true;
      continue;
    }
    const Both<const Part*> sides{&found.before.at(part.name), &found.after.at(part.name)};
    const uint64_t iterations = std::max(sides.before->iterations, sides.after->iterations);
    const Profile old_part = narrowed(before, *sides.before, iterations);
    const Profile new_part = narrowed(after, *sides.after, iterations);
    part.cause = cause_of(Diff(old_part, new_part, event), rules);
  }
}

bool PartDiff::passed() const { return std::ranges::all_of(parts, &PartChange::passed); }

void keep_common_benchmarks(Profile& before, Profile& after) {
  if (before.benchmarks.empty() || after.benchmarks.empty()) return;
  const auto measured_in = [](const Profile& profile) {
    std::set<std::string> names;
    for (const Benchmark& row : profile.benchmarks) {
      if (row.thread) names.insert(row.name);
    }
    return names;
  };
  const auto keep = [](Profile& profile, const std::set<std::string>& names) {
    keep_threads(profile, [&](const Thread& thread) { return names.contains(thread.name); });
  };
  const Both<std::set<std::string>> names{measured_in(before), measured_in(after)};
  keep(before, names.after);
  keep(after, names.before);
}

}  // namespace tally
