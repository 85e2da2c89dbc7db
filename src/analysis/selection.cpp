#include "analysis/selection.h"

#include <algorithm>

#include "analysis/data_rows.h"
#include "analysis/lookup.h"
#include "analysis/row_edits.h"

namespace tally {
namespace {

bool holds(const std::vector<bool>& set, FunctionId function) {
  return function.index < set.size() && set[function.index];
}

// Whether a function of the set has self costs of more than one kind.
bool divides(const Profile& profile, const std::vector<bool>& set,
             const std::function<uint32_t(const Location&)>& kind_of) {
  std::vector<std::optional<uint32_t>> kinds(set.size());
  return std::ranges::any_of(profile.self_costs.keys(), [&](const SelfCost& cost) {
    const Location& location = profile.locations[cost.location];
    if (!holds(set, location.function)) return false;
    const uint32_t kind = kind_of(location);
    return std::exchange(kinds[location.function.index], kind).value_or(kind) != kind;
  });
}

}  // namespace

std::vector<bool> files_matching(const Profile& profile, const std::vector<std::string>& globs) {
  std::vector<bool> matches;
  for (const SourceFile& file : profile.files) {
    matches.push_back(std::ranges::any_of(
        globs, [&](const std::string& glob) { return matches_path(glob, file.path); }));
  }
  return matches;
}

void keep_threads(Profile& profile, const std::function<bool(const Thread&)>& keep) {
  std::vector<bool> kept;
  for (const Thread& thread : profile.threads) kept.push_back(keep(thread));
  if (std::ranges::count(kept, false) == 0) return;
  const auto is_kept = [&](const auto& key) { return key.thread && kept[key.thread.index]; };
  keep_rows(profile.self_costs, is_kept);
  keep_rows(profile.arcs, is_kept);
  keep_rows(profile.call_sites, is_kept);
  keep_rows(profile.region_costs, is_kept);
  keep_stack_costs(profile, is_kept);
  std::erase_if(profile.benchmarks, [&](const Benchmark& row) { return !is_kept(row); });
  std::erase_if(profile.data_costs, std::not_fn(is_kept));
  std::erase_if(profile.line_transfers, std::not_fn(is_kept));
  profile.line_counts.clear();
  profile.branches.clear();
  profile.call_durations.clear();
  profile.rank_spreads.clear();
}

void select_code(Profile& profile, const CodeSelection& selection) {
  const auto is_named = [&](FunctionId function) {
    return holds(selection.focus, function) || holds(selection.ignore, function);
  };
  // Inlined code can be chosen only once it is split out.
  const bool splits_first =
      selection.splits_inlines && std::ranges::any_of(profile.positions, [&](const Position& at) {
        return at.inlined_at && is_named(at.function);
      });
  const bool stacks_are_estimated = splits_first && split_inlines(profile);
  // Self costs do not depend on such stacks, if the one condition names code that calls nothing.
  const bool names_a_caller = std::ranges::any_of(profile.stacks, [&](const StackNode& node) {
    return node.caller && is_named(function_at(profile, profile.stacks[node.caller].location));
  });
  const bool has_both = !selection.focus.empty() && std::ranges::count(selection.ignore, true) > 0;
  const std::vector<bool> blurred = keep_stacks(profile, selection.focus, selection.ignore);
  bool is_estimate =
      stacks_are_estimated && (names_a_caller || has_both || selection.charges_own_code);
  is_estimate |= selection.shows_lines && std::ranges::count(blurred, true) > 0;

  if (selection.charges_own_code) {
    const Ownership ownership(profile, selection.ownership);
    is_estimate |=
        divides(profile, blurred, [&](const Location& at) { return ownership.is_own(at); });
    charge_own_code(profile, selection.ownership);
  }
  if (selection.splits_inlines && !splits_first) {
    is_estimate |= divides(profile, blurred, [&](const Location& at) {
      return at.position ? profile.positions[at.position].inlined_at.index : UINT32_MAX;
    });
    split_inlines(profile);
  }
  for (size_t event = 0; event < profile.events.size(); ++event) {
    Event& about = profile.events[event];
    if (about.kind == Accuracy::sampled || !has_cost(profile.stack_costs, event)) continue;
    about.inclusive_is_estimated |= stacks_are_estimated;
    if (is_estimate) about.kind = Accuracy::estimated;
  }
}

void add_note(Profile& profile, std::string note) {
  if (profile.runs.empty()) profile.runs.add({});
  profile.runs.begin()->notes.push_back(std::move(note));
}

}  // namespace tally
