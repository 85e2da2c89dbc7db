#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "analysis/row_edits.h"
#include "analysis/selection.h"
#include "analysis/share_estimator.h"

namespace tally {
namespace {

// What a focus and an ignore leave of each function, by one event's arcs.
struct KeptShares {
  KeptShares(const ShareEstimator& estimator, const FunctionSet& focus, const FunctionSet& ignore) {
    FunctionSet either = focus;
    for (size_t at = 0; at < either.size(); ++at) either[at] = focus[at] || ignore[at];
    under_ignored = estimator.under(ignore);
    under_either = estimator.under(either);
    to_ignored = estimator.leading_to(ignore);
    to_focus = estimator.leading_to(focus);
  }

  double of_self(FunctionId function) const {
    return std::max(0.0, under_either[function.index] - under_ignored[function.index]);
  }
  double of_arc(FunctionId caller, FunctionId callee) const {
    const double surviving = 1 - to_ignored[callee.index];
    return ((caller ? of_self(caller) : 0) + undecided(caller) * to_focus[callee.index]) *
           surviving;
  }
  double of_calls(FunctionId caller, FunctionId callee) const {
    if (under_ignored[callee.index] >= 1) return 0;
    return (caller ? of_self(caller) : 0) + (to_focus[callee.index] > 0 ? undecided(caller) : 0);
  }
  double undecided(FunctionId caller) const { return caller ? 1 - under_either[caller.index] : 1; }

  Shares under_ignored;
  Shares under_either;
  Shares to_ignored;
  Shares to_focus;
};

uint64_t scaled(uint64_t value, double share) {
  return static_cast<uint64_t>(std::round(static_cast<long double>(value) * std::min(share, 1.0)));
}

// Returns whether any function was kept only in part.
bool scale_by_arcs(Profile& profile, size_t event, const KeptShares& kept) {
  bool is_estimate = false;
  Rounder round;
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const double share = kept.of_self(function_at(profile, profile.self_costs.key(row).location));
    uint64_t& value = profile.self_costs.values(row)[event];
    const bool is_partial = share > 1e-12 && share < 1 - 1e-12;
    is_estimate |= is_partial && value > 0;
    value = is_partial ? round(static_cast<long double>(value) * share) : share > 0.5 ? value : 0;
  }
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    uint64_t& value = profile.arcs.values(row)[event];
    value = scaled(value,
                   kept.of_arc(function_at(profile, arc.site), function_at(profile, arc.callee)));
  }
  return is_estimate;
}

// Returns whether any count was kept only in part.
bool scale_counts(Profile& profile, const KeptShares& kept) {
  bool is_estimate = false;
  const auto scale = [&](uint64_t& count, double share) {
    const uint64_t before = std::exchange(count, scaled(count, share));
    is_estimate |= count != 0 && count != before;
  };
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    Arc& arc = profile.arcs.key(row);
    scale(arc.calls,
          kept.of_calls(function_at(profile, arc.site), function_at(profile, arc.callee)));
  }
  const auto is_gone = [&](FunctionId function) { return kept.of_self(function) < 1e-12; };
  std::erase_if(profile.line_counts, [&](const LineCount& row) { return is_gone(row.function); });
  for (LineCount& line : profile.line_counts) scale(line.count, kept.of_self(line.function));
  std::erase_if(profile.branches,
                [&](const BranchEdge& row) { return is_gone(function_at(profile, row.from)); });
  for (BranchEdge& edge : profile.branches) {
    scale(edge.count, kept.of_self(function_at(profile, edge.from)));
  }
  std::erase_if(profile.call_durations,
                [&](const CallDuration& row) { return is_gone(row.function); });
  return is_estimate;
}

std::vector<bool> kept_stacks(const Profile& profile, const FunctionSet& focus,
                              const FunctionSet& ignore) {
  std::vector<bool> focused;
  std::vector<bool> ignored;
  std::vector<bool> kept;
  for (const StackNode& node : profile.stacks) {
    const uint32_t function = function_at(profile, node.location).index;
    focused.push_back(focus[function] || (node.caller && focused[node.caller.index]));
    ignored.push_back(ignore[function] || (node.caller && ignored[node.caller.index]));
    kept.push_back(focused.back() && !ignored.back());
  }
  return kept;
}

// Leaves each instruction, or failing that each function, exactly the cost of its kept stacks.
void scale_by_stacks(Profile& profile, size_t event, const std::vector<bool>& kept) {
  struct Sums {
    uint64_t kept = 0;
    uint64_t all = 0;
    Rounder round;
  };
  const bool by_location = stacks_end_in_instructions(profile, event);
  const auto key = [&](LocationId location, ThreadId thread) {
    return pair_key(by_location ? location.index : function_at(profile, location).index,
                    thread.index);
  };
  Numbering numbers;
  std::vector<Sums> sums;
  for (size_t row = 0; row < profile.stack_costs.size(); ++row) {
    const StackCost& cost = profile.stack_costs.key(row);
    const uint64_t value = profile.stack_costs.values(row)[event];
    for (const ThreadId thread : {cost.thread, ThreadId{}}) {
      const auto [number, is_new] =
          numbers.number(key(profile.stacks[cost.stack].location, thread));
      if (is_new) sums.emplace_back();
      sums[number].all += value;
      if (kept[cost.stack.index]) sums[number].kept += value;
      if (!thread) break;
    }
  }
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const auto [location, thread] = profile.self_costs.key(row);
    std::optional<uint32_t> number = numbers.find(key(location, thread));
    if (!number) number = numbers.find(key(location, {}));
    uint64_t& value = profile.self_costs.values(row)[event];
    if (!number || sums[*number].kept == 0) {
      value = 0;
    } else {
      Sums& sum = sums[*number];
      value = sum.round(static_cast<long double>(value) * sum.kept / sum.all);
    }
  }
}

}  // namespace

void keep_stacks(Profile& profile, const std::vector<bool>& focus,
                 const std::vector<bool>& ignore) {
  if (profile.events.empty() || (focus.empty() && std::ranges::count(ignore, true) == 0)) return;
  const FunctionSet focused = focus.empty() ? FunctionSet(profile.functions.size(), true) : focus;
  const FunctionSet ignored = ignore.empty() ? FunctionSet(profile.functions.size()) : ignore;
  const CallGraph graph(profile);
  const std::vector<bool> kept = kept_stacks(profile, focused, ignored);

  bool costs_are_estimated = false;
  for (size_t event = 0; event < profile.events.size(); ++event) {
    if (graph.functions.sources[event] == InclusiveSource::stacks) {
      scale_by_stacks(profile, event, kept);
      for (size_t row = 0; row < profile.arcs.size(); ++row) profile.arcs.values(row)[event] = 0;
    } else if (scale_by_arcs(profile, event, {ShareEstimator(graph, event), focused, ignored})) {
      profile.events[event].kind = Accuracy::estimated;
      costs_are_estimated = true;
    }
  }
  const size_t counting_event = profile.find_event("instructions").value_or(0);
  if (scale_counts(profile, {ShareEstimator(graph, counting_event), focused, ignored}) ||
      costs_are_estimated) {
    add_note(profile, std::string("for functions that are kept only in part, the ") +
                          (costs_are_estimated ? "costs and " : "") +
                          "counts are estimated from the call arcs" +
                          (costs_are_estimated ? ", for want of whole stacks" : ""));
  }
  keep_stack_costs(profile, [&](const StackCost& cost) { return kept[cost.stack.index]; });
  drop_empty_rows(profile.self_costs, [](const SelfCost&) { return false; });
  drop_empty_rows(profile.arcs, [](const Arc& arc) { return arc.calls > 0; });
  profile.region_costs = {};
  profile.rank_spreads.clear();
}

}  // namespace tally
