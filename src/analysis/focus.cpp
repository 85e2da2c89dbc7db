#include "analysis/arc_flow.h"
#include "analysis/data_rows.h"
#include "analysis/inclusive.h"
#include "analysis/leaf_groups.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "analysis/row_edits.h"
#include "analysis/selection.h"

namespace tally {
namespace {

struct KeptPart {
  uint64_t kept = 0;
  uint64_t all = 0;

  double share() const { return static_cast<double>(kept) / static_cast<double>(all); }
};

uint64_t scaled(uint64_t value, double share) {
  return static_cast<uint64_t>(
      std::round(static_cast<long double>(value) * std::clamp(share, 0.0, 1.0)));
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

class StackFilter {
public:
  StackFilter(Profile& profile, FunctionSet focus, FunctionSet ignore)
      : profile_(profile),
        focus_(std::move(focus)),
        ignore_(std::move(ignore)),
        is_kept_(kept_stacks(profile, focus_, ignore_)),
        counting_event_(profile.find_event("instructions").value_or(0)),
        has_estimated_lines_(profile.functions.size()) {}

  FunctionSet apply() {
    const std::vector<InclusiveSource> sources = inclusive_sources(profile_);
    const std::vector<uint64_t> before = counted_self_costs();
    std::vector<size_t> arc_events;
    for (size_t event = 0; event < sources.size(); ++event) {
      if (sources[event] == InclusiveSource::arcs) arc_events.push_back(event);
      Event& about = profile_.events[event];
      if (about.inclusive_is_estimated) about.kind = Accuracy::estimated;
      if (sources[event] == InclusiveSource::stacks) {
        filter_by_stacks(event);
      } else {
        filter_by_arcs(event);
      }
    }
    scale_counts(before);
    keep_stack_costs(profile_, [&](const StackCost& cost) { return is_kept_[cost.stack.index]; });
    drop_empty_rows(profile_.self_costs, [](const SelfCost&) { return false; });
    drop_empty_rows(profile_.arcs, [](const Arc& arc) { return arc.calls > 0; });
    balance_arcs(profile_, arc_events);
    profile_.region_costs = {};
    profile_.call_sites = {};
    profile_.rank_spreads.clear();
    if (costs_are_estimated_) {
      add_note(profile_,
               "for functions that are kept only in part, the costs and counts are estimated from "
               "the call arcs, for want of whole stacks");
    } else if (details_are_estimated_) {
      add_note(profile_,
               "for functions that are kept only in part, the counts and the costs of single lines "
               "are estimated in proportion");
    }
    return has_estimated_lines_;
  }

private:
  std::vector<uint64_t> counted_self_costs() const {
    std::vector<uint64_t> costs(profile_.functions.size());
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      costs[function_at(profile_, profile_.self_costs.key(row).location).index] +=
          profile_.self_costs.values(row)[counting_event_];
    }
    return costs;
  }

  // Leaves each instruction, or failing that each function, exactly the cost of its kept stacks.
  void filter_by_stacks(size_t event) {
    const LeafGroups groups(profile_, event);
    std::vector<KeptPart> parts(groups.size);
    for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
      if (is_kept_[profile_.stack_costs.key(row).stack.index])
        parts[groups.of_stack_row[row]].kept += profile_.stack_costs.values(row)[event];
    }
    for (size_t row = 0; row < profile_.self_costs.size(); ++row)
      parts[groups.of_self_row[row]].all += profile_.self_costs.values(row)[event];
    std::vector<Apportioner> apportioners;
    for (const auto [kept, all] : parts) apportioners.emplace_back(std::min(kept, all), all);
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      uint64_t& value = profile_.self_costs.values(row)[event];
      value = apportioners[groups.of_self_row[row]](value);
      const auto [kept, all] = parts[groups.of_self_row[row]];
      if (groups.are_instructions || kept == 0 || kept >= all) continue;
      has_estimated_lines_[function_at(profile_, profile_.self_costs.key(row).location).index] =
          true;
      details_are_estimated_ = true;
    }
    clear_column(profile_.arcs, event);
    if (event == counting_event_ && !profile_.arcs.empty()) share_calls_by_stacks();
  }

  // The calls in a context stay if any of their work does. Where the stacks do not have an arc's
  // site, its function will do, and failing that its callee alone.
  void share_calls_by_stacks() {
    const Costs below = costs_below_nodes(profile_);
    std::vector<bool> has_kept_work = is_kept_;
    for (uint32_t node = profile_.stacks.size(); node-- > 0;) {
      const StackId caller = profile_.stacks[{node}].caller;
      if (caller && has_kept_work[node]) has_kept_work[caller.index] = true;
    }
    const auto keys_of = [&](LocationId site, LocationId callee) {
      const uint32_t function = function_at(profile_, callee).index;
      return std::array<uint64_t, 3>{pair_key(site.index, function),
                                     pair_key(function_at(profile_, site).index, function),
                                     function};
    };
    std::array<Numbering, 3> numbers;
    std::array<std::vector<KeptPart>, 3> parts;
    for (uint32_t node = 0; node < profile_.stacks.size(); ++node) {
      const uint64_t cost = below[node][counting_event_];
      const auto keys = keys_of(site_of(profile_, {node}), profile_.stacks[{node}].location);
      for (size_t level = 0; level < keys.size() && cost > 0; ++level) {
        const auto [number, is_new] = numbers[level].number(keys[level]);
        if (is_new) parts[level].emplace_back();
        parts[level][number].all += cost;
        if (has_kept_work[node]) parts[level][number].kept += cost;
      }
    }
    for (const Arc& arc : profile_.arcs.keys()) {
      const auto keys = keys_of(arc.site, arc.callee);
      double& share = shares_of_calls_.emplace_back();
      for (size_t level = keys.size(); level-- > 0;) {
        if (const auto number = numbers[level].find(keys[level]))
          share = parts[level][*number].share();
      }
    }
  }

  void filter_by_arcs(size_t event) {
    if (!graph_) study_arcs();
    const ArcFlow flow(*graph_, event);
    FunctionSet either = focus_;
    for (size_t at = 0; at < either.size(); ++at) either[at] = focus_[at] || ignore_[at];
    const std::vector<double> under_ignored = flow.part_under(ignore_);
    const std::vector<double> under_either = flow.part_under(either);
    const std::vector<double> to_ignored = flow.part_leading_to(ignore_);
    const std::vector<double> to_focus = flow.part_leading_to(focus_);
    const auto kept = [&](uint32_t node) {
      return node == ArcGraph::root ? 0 : std::max(0.0, under_either[node] - under_ignored[node]);
    };

    Rounder round;
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      const uint32_t node = graph_->node_of_self_row[row];
      uint64_t& value = profile_.self_costs.values(row)[event];
      if (is_partial_[node] && value > 0) {
        profile_.events[event].kind = Accuracy::estimated;
        costs_are_estimated_ = true;
      }
      value = is_partial_[node]  ? round(static_cast<long double>(value) * kept(node))
              : kept(node) > 0.5 ? value
                                 : 0;
    }
    for (size_t row = 0; row < profile_.arcs.size(); ++row) {
      const uint32_t caller = graph_->links[row].caller;
      const uint32_t callee = graph_->links[row].callee;
      const double undecided = caller == ArcGraph::root ? 1 : 1 - under_either[caller];
      uint64_t& value = profile_.arcs.values(row)[event];
      if (value > 0 && has_partial_calls_[callee])
        profile_.events[event].inclusive_is_estimated = true;
      value =
          scaled(value, (kept(caller) + undecided * to_focus[callee]) * (1 - to_ignored[callee]));
      if (event != counting_event_) continue;
      const bool is_ignored = ignore_[graph_->nodes[callee].function.index];
      shares_of_calls_.push_back(
          is_ignored ? 0 : kept(caller) + (leads_to_focus_[callee] ? undecided : 0));
    }
  }

  // Finds where the arcs leave the answer open, whatever their costs.
  void study_arcs() {
    const ArcGraph& graph = graph_.emplace(profile_);
    const std::vector<bool> focused = graph.nodes_of(focus_);
    const std::vector<bool> ignored = graph.nodes_of(ignore_);
    const std::vector<bool> under_focus = graph.reached_from(focused, ignored);
    const std::vector<bool> partly_focused = graph.partly_under(focus_);
    const std::vector<bool> under_ignored = graph.reached_from(ignored);
    const std::vector<bool> partly_ignored = graph.partly_under(ignore_);
    const std::vector<bool> leads_to_ignored = graph.leading_to(ignored);
    leads_to_focus_ = graph.leading_to(focused);
    for (uint32_t node = 0; node < graph.nodes.size(); ++node) {
      const bool is_dropped = under_ignored[node] && !partly_ignored[node];
      const bool is_focused = under_focus[node] && !partly_focused[node];
      is_partial_.push_back(!is_dropped && under_focus[node] &&
                            (partly_focused[node] || partly_ignored[node]));
      const bool loses_callees = is_focused ? leads_to_ignored[node] : leads_to_focus_[node];
      has_partial_calls_.push_back(!is_dropped && loses_callees && graph.arcs_into(node) > 1);
    }
  }

  // Lines and branches follow the self cost of their function.
  void scale_counts(const std::vector<uint64_t>& before) {
    const std::vector<uint64_t> after = counted_self_costs();
    const auto kept = [&](FunctionId function) -> double {
      const uint32_t at = function.index;
      if (before[at] > 0) return KeptPart{after[at], before[at]}.share();
      return focus_[at] && !ignore_[at] ? 1 : 0;
    };
    const auto scale = [&](uint64_t& count, double share) {
      details_are_estimated_ |= count > 0 && share > 1e-9 && share < 1 - 1e-9;
      count = scaled(count, share);
    };
    for (size_t row = 0; row < profile_.arcs.size(); ++row)
      scale(profile_.arcs.key(row).calls, shares_of_calls_[row]);
    std::erase_if(profile_.line_counts, [&](auto& line) { return kept(line.function) == 0; });
    for (LineCount& line : profile_.line_counts) {
      if (line.count > 0 && kept(line.function) < 1)
        line.kind = std::max(line.kind, CountKind::estimated);
      scale(line.count, kept(line.function));
    }
    std::erase_if(profile_.branches,
                  [&](auto& edge) { return kept(function_at(profile_, edge.from)) == 0; });
    for (BranchEdge& edge : profile_.branches)
      scale(edge.count, kept(function_at(profile_, edge.from)));
    std::erase_if(profile_.call_durations, [&](auto& row) { return kept(row.function) == 0; });
  }

  Profile& profile_;
  const FunctionSet focus_;
  const FunctionSet ignore_;
  const std::vector<bool> is_kept_;      // for each stack
  const size_t counting_event_;          // the one that calls, lines and branches follow
  std::vector<double> shares_of_calls_;  // for each arc
  FunctionSet has_estimated_lines_;
  bool costs_are_estimated_ = false;
  bool details_are_estimated_ = false;

  std::optional<ArcGraph> graph_;
  // For each of its nodes:
  std::vector<bool> is_partial_;         // some of its self cost may be kept, and some not
  std::vector<bool> has_partial_calls_;  // the same below it, and it has several callers
  std::vector<bool> leads_to_focus_;
};

}  // namespace

std::vector<bool> keep_stacks(Profile& profile, const std::vector<bool>& focus,
                              const std::vector<bool>& ignore) {
  if (profile.events.empty() || (focus.empty() && std::ranges::count(ignore, true) == 0)) return {};
  const size_t functions = profile.functions.size();
  std::vector<bool> blurred =
      StackFilter(profile, focus.empty() ? FunctionSet(functions, true) : focus,
                  ignore.empty() ? FunctionSet(functions) : ignore)
          .apply();
  if (fit_data_to_self_costs(profile))
    add_note(profile,
             "where the filter keeps only a part of an instruction's accesses, their data is "
             "estimated in proportion");
  return blurred;
}

}  // namespace tally
