#include "analysis/share_estimator.h"

#include <cmath>
#include <utility>

namespace tally {
namespace {

// Applies the rule to each function until nothing changes. Without recursion that takes one round.
template <typename Rule>
void settle(const std::vector<uint32_t>& order, Shares& shares, Rule rule) {
  constexpr int most_rounds = 50;
  double change = 1;
  for (int round = 0; round < most_rounds && change > 1e-9; ++round) {
    change = 0;
    for (const uint32_t function : order) {
      const double share = rule(function);
      change = std::max(change, std::abs(share - std::exchange(shares[function], share)));
    }
  }
}

}  // namespace

Shares ShareEstimator::under(const FunctionSet& set) const {
  Shares shares(set.begin(), set.end());
  settle(order_, shares, [&](uint32_t function) {
    if (set[function]) return 1.0;
    const auto& edges = graph_.callers[function];
    const bool by_cost = std::ranges::any_of(edges, [&](uint32_t edge) { return cost(edge) > 0; });
    double part = 0;
    double whole = 0;
    for (const uint32_t edge : edges) {
      const CallGraph::Edge& call = graph_.edges[edge];
      const double weight = by_cost ? cost(edge) : static_cast<double>(call.calls);
      if (call.caller) part += weight * shares[call.caller.index];
      whole += weight;
    }
    return whole > 0 ? part / whole : 0;
  });
  correct_for_recursion(set, shares);
  return shares;
}

Shares ShareEstimator::leading_to(const FunctionSet& set) const {
  Shares shares(set.begin(), set.end());
  settle({order_.rbegin(), order_.rend()}, shares, [&](uint32_t function) {
    if (set[function]) return 1.0;
    double part = 0;
    double whole = self(function);
    for (const uint32_t edge : graph_.callees[function]) {
      part += cost(edge) * shares[graph_.edges[edge].callee.index];
      whole += cost(edge);
    }
    return whole > 0 ? part / whole : 0;
  });
  return shares;
}

// Recursive calls carry no cost along arcs, so the shares can miss what is known exactly: the cost
// under the set is at least the inclusive cost of each member, and at most their sum.
void ShareEstimator::correct_for_recursion(const FunctionSet& set, Shares& shares) const {
  const FunctionSet reached = graph_.reachable_from(set);
  double least = 0;
  double most = 0;
  double inside = 0;
  double below = 0;
  double spare = 0;
  for (size_t function = 0; function < set.size(); ++function) {
    if (set[function]) {
      const auto inclusive = static_cast<double>(graph_.functions.inclusive[function][event_]);
      least = std::max(least, inclusive);
      most += inclusive;
      inside += self(function);
    } else if (reached[function]) {
      below += self(function) * shares[function];
      spare += self(function) * (1 - shares[function]);
    }
  }
  const double wanted = std::clamp(inside + below, least, most) - inside;
  if (std::abs(wanted - below) < 0.25) return;
  for (size_t function = 0; function < set.size(); ++function) {
    if (set[function] || !reached[function]) continue;
    double& share = shares[function];
    if (wanted < below) share *= std::max(0.0, wanted) / std::max(below, 1.0);
    if (wanted > below && spare > 0) share += (1 - share) * std::min(1.0, (wanted - below) / spare);
  }
}

}  // namespace tally
