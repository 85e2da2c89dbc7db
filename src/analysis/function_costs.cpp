#include "analysis/function_costs.h"

#include "analysis/lookup.h"

namespace tally {
namespace {

// The sum of the arcs into each function. One that has none is a root, and owns those out of it.
Costs inclusive_from_arcs(const Profile& profile, const Costs& self) {
  Costs inclusive(self.rows(), self.events());
  std::vector<bool> has_arc_in(self.rows());
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const FunctionId callee = function_at(profile, profile.arcs.key(row).callee);
    if (!callee) continue;
    inclusive.add(callee.index, profile.arcs.values(row));
    has_arc_in[callee.index] = true;
  }
  for (size_t function = 0; function < self.rows(); ++function) {
    if (!has_arc_in[function]) inclusive.add(function, self[function]);
  }
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const FunctionId caller = function_at(profile, profile.arcs.key(row).site);
    if (!caller || has_arc_in[caller.index]) continue;
    const std::span<uint64_t> sums = inclusive[caller.index];
    std::ranges::transform(sums, profile.arcs.values(row), sums.begin(), capped_sum);
  }
  return inclusive;
}

}  // namespace

FunctionCosts::FunctionCosts(const Profile& profile)
    : totals(profile.totals()),
      sources(inclusive_sources(profile)),
      self(profile.functions.size(), profile.events.size()),
      calls(profile.functions.size()) {
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const FunctionId function = function_at(profile, profile.self_costs.key(row).location);
    if (function) self.add(function.index, profile.self_costs.values(row));
  }
  for (size_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    if (const FunctionId callee = function_at(profile, arc.callee))
      calls[callee.index] += arc.calls;
  }

  const Costs from_stacks =
      inclusive_over_stacks(profile, functions_of_nodes(profile), self.rows());
  inclusive = inclusive_from_arcs(profile, self);
  for (size_t function = 0; function < self.rows(); ++function) {
    for (size_t event = 0; event < self.events(); ++event) {
      uint64_t& cost = inclusive[function][event];
      // Counted arcs stay exact where stacks were folded into their callers.
      const bool has_exact_arcs =
          profile.has_call_counts && profile.events[event].kind != Accuracy::sampled;
      if (sources[event] == InclusiveSource::stacks)
        cost = std::max(from_stacks[function][event], has_exact_arcs ? cost : 0);
      // Arcs of other tools count recursion repeatedly.
      cost = std::max(std::min(cost, totals[event]), self[function][event]);
    }
  }
}

}  // namespace tally
