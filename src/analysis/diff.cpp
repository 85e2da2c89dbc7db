#include "analysis/diff.h"

#include <map>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/matching.h"
#include "analysis/selection.h"
#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

// The executed lines of one function in one file.
struct LineGroup {
  Both<FileId> file;
  Both<std::map<uint32_t, LineTraits>> lines;
};
using LineGroups = std::map<std::pair<uint32_t, std::string_view>, LineGroup>;

// A function's own file may have been renamed; any other is known by its name.
void gather_lines(const Diff& diff, size_t event, bool is_new, LineGroups& groups) {
  const auto side = [&](auto& both) -> auto& { return is_new ? both.after : both.before; };
  const Profile& profile = is_new ? diff.after : diff.before;
  std::vector<uint32_t> pair_of(profile.functions.size(), UINT32_MAX);
  for (uint32_t pair = 0; pair < diff.functions.size(); ++pair) {
    if (const FunctionId id = side(diff.functions[pair])) pair_of[id.index] = pair;
  }
  std::vector<LineTraits> at_position(profile.positions.size());
  std::vector<bool> seen(profile.locations.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const LocationId location = profile.self_costs.key(row).location;
    const PositionId position = profile.locations[location].position;
    if (!position) continue;
    at_position[position.index].cost += profile.self_costs.values(row)[side(diff.events[event])];
    if (!seen[location.index]) ++at_position[position.index].instructions;
    seen[location.index] = true;
  }
  for (const Position& position : profile.positions) {
    const LineTraits& traits = at_position[profile.positions.id_of(position).index];
    if (traits.cost == 0 || !position.file || position.line == 0) continue;
    if (pair_of[position.function.index] == UINT32_MAX) continue;  // out of focus
    const bool is_own_file = position.file == profile.functions[position.function].file;
    LineGroup& group = groups[{pair_of[position.function.index],
                               is_own_file ? "" : base_name(path_of(profile, position.file))}];
    side(group.file) = position.file;
    LineTraits& line = side(group.lines)[position.line];
    line = {position.line, line.cost + traits.cost, line.instructions + traits.instructions};
  }
}

std::vector<Both<size_t>> pair_lines(const Diff& diff, Diff::FunctionPair function,
                                     Both<FileId> file,
                                     const Both<std::vector<LineTraits>>& lines) {
  if (!file.before || !file.after) return pair_by_distance(lines, {});
  const uint64_t hash = diff.before.files[file.before].hash;
  if (hash != 0 && hash == diff.after.files[file.after].hash) return pair_by_distance(lines, {});
  const auto start = [](const Function& row, FileId in, const std::vector<LineTraits>& side) {
    return row.file == in && row.line != 0 ? row.line : side.front().number;
  };
  return align_lines(lines,
                     {start(diff.before.functions[function.before], file.before, lines.before),
                      start(diff.after.functions[function.after], file.after, lines.after)});
}

std::vector<Diff::Line> lines_that_changed(const Diff& diff, size_t event) {
  LineGroups groups;
  gather_lines(diff, event, false, groups);
  gather_lines(diff, event, true, groups);
  std::vector<Diff::Line> changes;
  for (const auto& [key, group] : groups) {
    Both<std::vector<LineTraits>> lines;
    for (const auto& [number, line] : group.lines.before) lines.before.push_back(line);
    for (const auto& [number, line] : group.lines.after) lines.after.push_back(line);
    for (const Both<size_t> at : pair_lines(diff, diff.functions[key.first], group.file, lines)) {
      const LineTraits old_line = at.before != SIZE_MAX ? lines.before[at.before] : LineTraits{};
      const LineTraits new_line = at.after != SIZE_MAX ? lines.after[at.after] : LineTraits{};
      if (old_line.cost == new_line.cost) continue;
      changes.push_back({key.first,
                         group.file,
                         {old_line.number, new_line.number},
                         {old_line.cost, new_line.cost}});
    }
  }
  std::ranges::stable_sort(changes, std::greater<>(),
                           [](const Diff::Line& line) { return magnitude(line.cost); });
  return changes;
}

std::vector<std::string> cautions(const Profile& before, const Profile& after) {
  std::vector<std::string> notes;
  const Run& old_run = *before.runs.begin();
  const Run& new_run = *after.runs.begin();
  if (!old_run.command.empty() && !new_run.command.empty() &&
      !std::equal(old_run.command.begin() + 1, old_run.command.end(), new_run.command.begin() + 1,
                  new_run.command.end())) {
    notes.emplace_back("the programs were given different arguments");
  }
  if (old_run.exit_code && new_run.exit_code && old_run.exit_code != new_run.exit_code) {
    notes.push_back(
        fmt::format("the exit status went from {} to {}", *old_run.exit_code, *new_run.exit_code));
  }
  std::map<std::string, Both<bool>> recorded;
  for (const Run& run : before.runs) {
    for (const std::string& note : run.notes) recorded[note].before = true;
  }
  for (const Run& run : after.runs) {
    for (const std::string& note : run.notes) recorded[note].after = true;
  }
  for (const auto& [note, in] : recorded)
    notes.push_back((in.before == in.after ? "" : in.before ? "old: " : "new: ") + note);
  return notes;
}

uint64_t cost_under(const Profile& profile, const FunctionCosts& costs, size_t event,
                    const std::string& glob, std::vector<bool> matches, std::string_view side) {
  std::vector<uint32_t> ran;
  for (uint32_t function = 0; function < matches.size(); ++function) {
    matches[function] = matches[function] && costs.ran({function});
    if (matches[function]) ran.push_back(function);
  }
  if (ran.empty())
    fail("--focus {}: no such function ran in the {} profile; if it was inlined, add --inlines",
         glob, side);
  if (ran.size() == 1) return costs.inclusive[ran[0]][event];
  Profile focused = profile;
  keep_stacks(focused, matches, {});
  return focused.totals()[event];
}

uint64_t cost_of(const Costs& costs, FunctionId function, size_t event) {
  return function ? costs[function.index][event] : 0;
}

}  // namespace

Diff::Diff(const Profile& old_profile, const Profile& new_profile, const std::string& main_event)
    : before(old_profile), after(new_profile), old_costs(before), new_costs(after) {
  for (size_t old_event = 0; old_event < before.events.size(); ++old_event) {
    const std::string& name = before.events[old_event].name;
    const std::optional<size_t> new_event = after.find_event(name);
    if (!new_event || after.events[*new_event].unit != before.events[old_event].unit) continue;
    events.insert(name == main_event ? events.begin() : events.end(), {old_event, *new_event});
  }
  functions = match_functions(*this);
  std::ranges::stable_sort(functions, std::greater<>(), [&](FunctionPair function) {
    return std::pair(magnitude(self(function)), magnitude(inclusive(function)));
  });
  lines = changed_lines(0);
  if (!before.runs.empty() && !after.runs.empty()) notes = cautions(before, after);
}

Event Diff::event(size_t index) const {
  const Event& old_event = before.events[events[index].before];
  Event worse = after.events[events[index].after];
  worse.kind = std::max(worse.kind, old_event.kind);
  worse.inclusive_is_estimated |= old_event.inclusive_is_estimated;
  return worse;
}

std::vector<Diff::Line> Diff::changed_lines(size_t event) const {
  return lines_that_changed(*this, event);
}

Both<uint64_t> Diff::total(size_t event) const {
  return {old_costs.totals[events[event].before], new_costs.totals[events[event].after]};
}

Both<uint64_t> Diff::self(FunctionPair function, size_t event) const {
  return {cost_of(old_costs.self, function.before, events[event].before),
          cost_of(new_costs.self, function.after, events[event].after)};
}

Both<uint64_t> Diff::inclusive(FunctionPair function, size_t event) const {
  return {cost_of(old_costs.inclusive, function.before, events[event].before),
          cost_of(new_costs.inclusive, function.after, events[event].after)};
}

Both<uint64_t> Diff::calls(FunctionPair function) const {
  return {function.before ? old_costs.calls[function.before.index] : 0,
          function.after ? new_costs.calls[function.after.index] : 0};
}

bool Diff::has_inclusive(size_t event) const {
  return old_costs.has_inclusive(events[event].before) &&
         new_costs.has_inclusive(events[event].after);
}

void Diff::keep_below(const Both<std::vector<bool>>& sets) {
  const auto with_inlined = [](const Profile& profile, const std::vector<bool>& set) {
    const std::vector<bool> reached = CallGraph(profile).reachable_from(set);
    std::vector<bool> result = reached;
    for (const Location& location : profile.locations) {
      if (location.position && reached[location.function.index])
        result[profile.positions[location.position].function.index] = true;
    }
    return result;
  };
  const Both<std::vector<bool>> kept{with_inlined(before, sets.before),
                                     with_inlined(after, sets.after)};
  std::vector<FunctionPair> remaining;
  std::vector<uint32_t> new_index;
  for (const FunctionPair function : functions) {
    const bool stays = (function.before && kept.before[function.before.index]) ||
                       (function.after && kept.after[function.after.index]);
    new_index.push_back(stays ? remaining.size() : UINT32_MAX);
    if (stays) remaining.push_back(function);
  }
  functions = std::move(remaining);
  for (Line& line : lines) line.function = new_index[line.function];
  std::erase_if(lines, [](const Line& line) { return line.function == UINT32_MAX; });
  notes.emplace_back(
      "only the focused functions and what they call are listed, each with its whole cost");
}

// A limit such as 0.1 is not exact in binary, and growth by just that much must pass.
bool is_within_limit(long double before, long double after, double limit) {
  return after - before <= before * limit / 100 * (1 + 1e-14L);
}

bool Gate::passed() const { return !limit || is_within_limit(cost.before, cost.after, *limit); }

Both<uint64_t> Diff::cost_below(const std::string& glob,
                                const Both<std::vector<bool>>& matches) const {
  return {cost_under(before, old_costs, events[0].before, glob, matches.before, "old"),
          cost_under(after, new_costs, events[0].after, glob, matches.after, "new")};
}

}  // namespace tally
