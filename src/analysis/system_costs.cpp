#include "analysis/system_costs.h"

#include <map>

#include "analysis/call_graph.h"
#include "analysis/leaf_groups.h"
#include "analysis/lookup.h"
#include "analysis/row_edits.h"

namespace tally {
namespace {

// In files from the first release, a PLT stub is within its caller's inclusive cost but in none of
// its arcs. So what a function's arcs leave unexplained is shared among the links by which it calls
// system code. In a lawful profile that is nothing.
std::vector<uint64_t> costs_of_lost_stubs(const ArcFlow& flow,
                                          const std::vector<bool>& leads_to_own_code,
                                          const FunctionSet& is_recursive) {
  const ArcGraph& graph = flow.graph;
  std::vector<uint64_t> costs(graph.links.size());
  const auto system_calls = [&](uint32_t link) {
    return leads_to_own_code[graph.links[link].callee] ? 0 : graph.profile.arcs.key(link).calls;
  };
  for (uint32_t index = 0; index < graph.nodes.size(); ++index) {
    const ArcGraph::Node& node = graph.nodes[index];
    uint64_t inclusive = 0;
    uint64_t explained = graph.self[index][flow.event];
    uint64_t calls = 0;
    for (const uint32_t link : node.links_in) inclusive += flow.cost(link);
    for (const uint32_t link : node.links_out) {
      explained += flow.cost(link);
      calls += system_calls(link);
    }
    if (inclusive <= explained || is_recursive[node.function.index] || !leads_to_own_code[index])
      continue;
    Apportioner apportion(inclusive - explained, calls);
    for (const uint32_t link : node.links_out) costs[link] = apportion(system_calls(link));
  }
  return costs;
}

}  // namespace

SystemCosts::SystemCosts(const Profile& profile, std::vector<bool> is_own)
    : profile_(profile), is_own_(std::move(is_own)), sources_(sources_of_calls(profile)) {
  for (const StackNode& node : profile.stacks) {
    const bool is_entry = !node.caller || is_own_[profile.stacks[node.caller].location.index];
    own_callers_.push_back(is_entry ? node.caller : own_caller(node.caller));
    entries_.push_back(is_entry ? function_at(profile, node.location)
                                : entries_[node.caller.index]);
  }
  if (std::ranges::count(sources_, InclusiveSource::stacks) == std::ssize(sources_)) return;
  FunctionSet has_own_code(profile.functions.size());
  for (uint32_t location = 0; location < is_own_.size(); ++location) {
    if (is_own_[location]) has_own_code[function_at(profile, {location}).index] = true;
  }
  graph_.emplace(profile);
  is_recursive_ = CallGraph(profile).recursive_functions();
  leads_to_own_code_ = graph_->leading_to(graph_->nodes_of(has_own_code));
}

SystemCosts::Handover SystemCosts::hand_up(size_t event) const {
  Handover result =
      sources_[event] == InclusiveSource::stacks ? hand_up_stacks(event) : hand_up_arcs(event);
  // Even where the calls do not add up, each thread keeps its total.
  std::map<ThreadId, uint64_t> uncharged;
  for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
    const auto [location, thread] = profile_.self_costs.key(row);
    if (!is_own(location)) uncharged[thread] += profile_.self_costs.values(row)[event];
  }
  for (Charge& charge : result.charges) {
    charge.cost = std::min(charge.cost, uncharged[charge.thread]);
    uncharged[charge.thread] -= charge.cost;
  }
  for (const auto& [thread, cost] : uncharged) result.charges.push_back({{}, thread, {}, cost});
  std::erase_if(result.charges, [](const Charge& charge) { return charge.cost == 0; });
  return result;
}

// A system function can have own code inlined into it. A stack that says no more than the function
// passes up its share of the rest.
SystemCosts::Handover SystemCosts::hand_up_stacks(size_t event) const {
  struct Leaf {
    uint64_t system = 0;
    uint64_t all = 0;
    uint32_t stacks = 0;
  };
  const LeafGroups groups(profile_, event);
  std::vector<Leaf> leaves(groups.size);
  for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
    if (is_own(profile_.self_costs.key(row).location)) continue;
    leaves[groups.of_self_row[row]].system += profile_.self_costs.values(row)[event];
  }
  for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
    const uint64_t value = profile_.stack_costs.values(row)[event];
    leaves[groups.of_stack_row[row]].all += value;
    if (value > 0) ++leaves[groups.of_stack_row[row]].stacks;
  }
  Handover result;
  std::vector<Apportioner> apportioners;
  for (const auto [system, all, stacks] : leaves) {
    apportioners.emplace_back(std::min(system, all), all);
    result.is_estimate |= system > 0 && system < all && stacks > 1;
  }
  for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
    const StackCost& cost = profile_.stack_costs.key(row);
    const uint64_t part =
        apportioners[groups.of_stack_row[row]](profile_.stack_costs.values(row)[event]);
    result.passed.push_back(part);
    const StackId caller = own_caller(cost.stack);
    if (part == 0 || !caller) continue;
    result.charges.push_back(
        {profile_.stacks[caller].location, cost.thread, entries_[cost.stack.index], part});
  }
  return result;
}

std::vector<uint64_t> SystemCosts::system_costs_of_nodes(size_t event) const {
  std::vector<uint64_t> costs(graph_->nodes.size());
  for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
    if (is_own(profile_.self_costs.key(row).location)) continue;
    costs[graph_->node_of_self_row[row]] += profile_.self_costs.values(row)[event];
  }
  return costs;
}

// A call that cannot come back to own code is system cost as a whole. Any other system function
// shares what it has to pass on among its callers.
SystemCosts::Handover SystemCosts::hand_up_arcs(size_t event) const {
  const ArcGraph& graph = *graph_;
  const ArcFlow flow(graph, event);
  const bool has_costs = sources_[event] == InclusiveSource::arcs;
  std::vector<uint64_t> pending = system_costs_of_nodes(event);
  const std::vector<uint64_t> stubs = costs_of_lost_stubs(flow, leads_to_own_code_, is_recursive_);
  Handover result{.passed = std::vector<uint64_t>(profile_.arcs.size())};
  const auto pass = [&](uint32_t index, uint64_t cost) {
    const auto [caller, callee, site] = graph.links[index];
    if (!graph.is_arc(index) || cost == 0) return;
    result.passed[index] = cost;
    if (site && !is_own(site)) pending[caller] += cost;
    if (!is_own(site)) return;
    result.charges.push_back(
        {site, graph.nodes[callee].thread, graph.nodes[callee].function, cost});
  };
  for (size_t place = flow.order.size(); has_costs && place-- > 0;) {
    const uint32_t node = flow.order[place];
    if (leads_to_own_code_[node]) continue;
    for (const uint32_t link : graph.nodes[node].links_in)
      pass(link, flow.cost(link) + stubs[link]);
  }
  for (size_t place = flow.order.size(); has_costs && place-- > 0;) {
    const uint32_t node = flow.order[place];
    if (!leads_to_own_code_[node] || pending[node] == 0) continue;
    result.is_estimate |= graph.arcs_into(node) > 1;
    Rounder round;
    for (const uint32_t link : graph.nodes[node].links_in)
      pass(link, round(static_cast<long double>(pending[node]) * flow.shares[link]));
  }
  return result;
}

std::vector<double> SystemCosts::workers_for(FunctionId owner, size_t event) const {
  std::vector<double> work(profile_.functions.size());
  if (sources_[event] == InclusiveSource::stacks) {
    const std::vector<uint64_t> passed = hand_up_stacks(event).passed;
    for (size_t row = 0; row < passed.size(); ++row) {
      const StackId stack = profile_.stack_costs.key(row).stack;
      const StackId caller = own_caller(stack);
      if (function_at(profile_, caller ? profile_.stacks[caller].location : LocationId{}) == owner)
        work[function_at(profile_, profile_.stacks[stack].location).index] += passed[row];
    }
    return work;
  }
  using enum ArcFlow::Verdict;
  const bool has_costs = sources_[event] == InclusiveSource::arcs;
  const std::vector<double> parts =
      ArcFlow(*graph_, event).part_through([&](const ArcGraph::Link& link) {
        const LocationId site = has_costs ? link.site : LocationId{};
        if (site && !is_own(site)) return ask_caller;
        return function_at(profile_, site) == owner ? yes : no;
      });
  const std::vector<uint64_t> costs = system_costs_of_nodes(event);
  for (size_t node = 0; node < parts.size(); ++node)
    work[graph_->nodes[node].function.index] += parts[node] * static_cast<double>(costs[node]);
  return work;
}

}  // namespace tally
