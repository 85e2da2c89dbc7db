#include "analysis/arc_flow.h"

#include <map>
#include <numeric>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/numbering.h"
#include "analysis/row_edits.h"

namespace tally {
namespace {

std::vector<bool> search(const ArcGraph& graph, std::vector<bool> reached,
                         const std::vector<bool>& avoid, bool is_downward) {
  std::vector<uint32_t> pending;
  for (uint32_t node = 0; node < reached.size(); ++node) {
    if (reached[node]) pending.push_back(node);
  }
  while (!pending.empty()) {
    const ArcGraph::Node& node = graph.nodes[pending.back()];
    pending.pop_back();
    for (const uint32_t link : is_downward ? node.links_out : node.links_in) {
      const uint32_t next = is_downward ? graph.links[link].callee : graph.links[link].caller;
      if (next == ArcGraph::root || reached[next] || (!avoid.empty() && avoid[next])) continue;
      reached[next] = true;
      pending.push_back(next);
    }
  }
  return reached;
}

// Each link's cost or, where none into its callee has any, its calls.
std::vector<double> weights_of_links(const ArcFlow& flow) {
  const ArcGraph& graph = flow.graph;
  std::vector<double> weights(graph.links.size());
  for (const ArcGraph::Node& node : graph.nodes) {
    const bool by_cost = std::ranges::any_of(node.links_in, [&](auto in) { return flow.cost(in); });
    for (const uint32_t link : node.links_in) {
      if (!graph.is_arc(link)) continue;
      weights[link] =
          static_cast<double>(by_cost ? flow.cost(link) : graph.profile.arcs.key(link).calls);
    }
  }
  return weights;
}

// The reverse of the order in which a depth-first search finishes the nodes. It takes the heaviest
// link first, so that the links that close cycles are light ones, and takes their weight away.
std::vector<uint32_t> break_cycles(const ArcGraph& graph, std::vector<double>& weights) {
  enum State : uint8_t { unseen, open, finished };
  std::vector<State> states(graph.nodes.size());
  std::vector<uint32_t> order;
  std::vector<std::pair<uint32_t, std::vector<uint32_t>>> path;  // with the links still to take
  const auto enter = [&](uint32_t node, std::vector<uint32_t> links) {
    std::ranges::sort(links, {}, [&](uint32_t link) { return std::pair(weights[link], ~link); });
    path.emplace_back(node, std::move(links));
  };
  // Of the spare links, those to functions that nothing calls come first.
  std::vector<uint32_t> starts;
  for (uint32_t link = 0; link < graph.links.size(); ++link) {
    if (graph.links[link].caller != ArcGraph::root) continue;
    starts.push_back(link);
    if (graph.arcs_into(graph.links[link].callee) == 0) weights[link] = 1;
  }
  for (enter(ArcGraph::root, starts); !path.empty();) {
    auto& [node, links] = path.back();
    if (links.empty()) {
      if (node != ArcGraph::root) states[order.emplace_back(node)] = finished;
      path.pop_back();
      continue;
    }
    const uint32_t link = links.back();
    const uint32_t callee = graph.links[link].callee;
    links.pop_back();
    if (states[callee] == open) weights[link] = 0;
    if (states[callee] != unseen || (weights[link] == 0 && graph.is_arc(link))) continue;
    states[callee] = open;
    enter(callee, graph.nodes[callee].links_out);
  }
  std::ranges::reverse(order);
  return order;
}

// Recursive calls carry no cost along arcs, so the parts can miss what is known exactly: a thread's
// cost under the set is at least the inclusive cost of each member, and at most their sum.
void correct_for_recursion(const ArcFlow& flow, const FunctionSet& set,
                           std::vector<double>& parts) {
  struct Sums {
    double least = 0;
    double most = 0;
    double certain = 0;
    double estimated = 0;
    double spare = 0;
  };
  const ArcGraph& graph = flow.graph;
  const std::vector<bool> is_partial = graph.partly_under(set);
  const std::vector<bool> is_reached = graph.reached_from(graph.nodes_of(set));
  std::map<ThreadId, Sums> threads;
  for (uint32_t node = 0; node < parts.size(); ++node) {
    if (!is_reached[node]) continue;
    if (!is_partial[node]) parts[node] = 1;
    Sums& sums = threads[graph.nodes[node].thread];
    const auto self = static_cast<double>(graph.self[node][flow.event]);
    (is_partial[node] ? sums.estimated : sums.certain) += self * parts[node];
    sums.spare += self * (1 - parts[node]);
    if (!set[graph.nodes[node].function.index]) continue;
    const bool is_called = graph.arcs_into(node) > 0;
    double inclusive = is_called ? 0 : self;
    for (const uint32_t link : is_called ? graph.nodes[node].links_in : graph.nodes[node].links_out)
      inclusive += static_cast<double>(flow.cost(link));
    sums.least = std::max(sums.least, inclusive);
    sums.most += inclusive;
  }
  for (uint32_t node = 0; node < parts.size(); ++node) {
    if (!is_partial[node]) continue;
    const auto [least, most, certain, estimated, spare] = threads[graph.nodes[node].thread];
    const double wanted = std::max(0.0, std::clamp(certain + estimated, least, most) - certain);
    if (most == 0) continue;  // these arcs have no costs
    if (wanted < estimated) parts[node] *= wanted / estimated;
    if (wanted > estimated && spare > 0)
      parts[node] += (1 - parts[node]) * std::min(1.0, (wanted - estimated) / spare);
  }
}

}  // namespace

ArcGraph::ArcGraph(const Profile& source) : profile(source), self(0, source.events.size()) {
  Numbering numbers;
  const auto node_at = [&](LocationId location, ThreadId thread) {
    const FunctionId function = function_at(profile, location);
    const auto [node, is_new] = numbers.number(pair_key(function.index, thread.index));
    if (is_new) nodes.push_back({function, thread});
    return node;
  };
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const auto [location, thread] = profile.self_costs.key(row);
    node_of_self_row.push_back(node_at(location, thread));
    self.add(node_of_self_row.back(), profile.self_costs.values(row));
  }
  for (const Arc& arc : profile.arcs.keys()) {
    links.push_back({arc.site ? node_at(arc.site, arc.thread) : root,
                     node_at(arc.callee, arc.thread), arc.site});
  }
  self.resize(nodes.size());
  for (uint32_t node = 0; node < nodes.size(); ++node) links.push_back({root, node});
  for (uint32_t link = 0; link < links.size(); ++link) {
    if (links[link].caller == links[link].callee) continue;
    nodes[links[link].callee].links_in.push_back(link);
    if (links[link].caller != root) nodes[links[link].caller].links_out.push_back(link);
  }
}

std::vector<bool> ArcGraph::nodes_of(const FunctionSet& set) const {
  std::vector<bool> members;
  for (const Node& node : nodes) members.push_back(set[node.function.index]);
  return members;
}

std::vector<bool> ArcGraph::reached_from(std::vector<bool> start,
                                         const std::vector<bool>& avoid) const {
  return search(*this, std::move(start), avoid, true);
}

std::vector<bool> ArcGraph::leading_to(std::vector<bool> end) const {
  return search(*this, std::move(end), {}, false);
}

std::vector<bool> ArcGraph::partly_under(const FunctionSet& set) const {
  const std::vector<bool> members = nodes_of(set);
  const std::vector<bool> under = reached_from(members);
  std::vector<bool> outside = under;
  outside.flip();
  for (uint32_t link = 0; is_arc(link); ++link) {
    if (links[link].caller == root && !members[links[link].callee])
      outside[links[link].callee] = true;
  }
  outside = reached_from(std::move(outside), members);
  for (size_t node = 0; node < nodes.size(); ++node) outside[node] = outside[node] && under[node];
  return outside;
}

ArcFlow::ArcFlow(const ArcGraph& links, size_t flowing) : graph(links), event(flowing) {
  shares = weights_of_links(*this);
  order = break_cycles(graph, shares);
  for (const ArcGraph::Node& node : graph.nodes) {
    double sum = 0;
    for (const uint32_t link : node.links_in) sum += shares[link];
    if (sum == 0) sum = shares[node.links_in.back()] = 1;
    for (const uint32_t link : node.links_in) shares[link] /= sum;
  }
}

std::vector<double> ArcFlow::part_through(
    const std::function<Verdict(const ArcGraph::Link&)>& judge) const {
  std::vector<double> parts(graph.nodes.size());
  for (const uint32_t node : order) {
    for (const uint32_t index : graph.nodes[node].links_in) {
      const ArcGraph::Link& link = graph.links[index];
      const Verdict verdict = shares[index] > 0 ? judge(link) : Verdict::no;
      if (verdict == Verdict::yes) parts[node] += shares[index];
      if (verdict == Verdict::ask_caller && link.caller != ArcGraph::root)
        parts[node] += shares[index] * parts[link.caller];
    }
  }
  return parts;
}

std::vector<double> ArcFlow::part_under(const FunctionSet& set) const {
  std::vector<double> parts = part_through([&](const ArcGraph::Link& link) {
    return set[graph.nodes[link.callee].function.index] ? Verdict::yes : Verdict::ask_caller;
  });
  correct_for_recursion(*this, set, parts);
  return parts;
}

std::vector<double> ArcFlow::part_leading_to(const FunctionSet& set) const {
  std::vector<double> parts(graph.nodes.size());
  for (size_t place = order.size(); place-- > 0;) {
    const uint32_t node = order[place];
    double part = 0;
    auto whole = static_cast<double>(graph.self[node][event]);
    for (const uint32_t link : graph.nodes[node].links_out) {
      part += static_cast<double>(cost(link)) * parts[graph.links[link].callee];
      whole += static_cast<double>(cost(link));
    }
    parts[node] = set[graph.nodes[node].function.index] ? 1 : whole > 0 ? part / whole : 0;
  }
  return parts;
}

void balance_arcs(Profile& profile, const std::vector<size_t>& events) {
  if (events.empty() || profile.arcs.empty()) return;
  // One cycle of functions, or one function, in one thread.
  struct Part {
    SelfCost place;
    std::vector<uint32_t> arcs_in;
  };
  const std::vector<uint32_t> cycles = CallGraph(profile).cycles();
  const auto cycle_at = [&](LocationId at) { return cycles[function_at(profile, at).index]; };
  Numbering numbers;
  std::vector<Part> parts;
  const auto part_at = [&](LocationId location, ThreadId thread) {
    const auto [part, is_new] = numbers.number(pair_key(cycle_at(location), thread.index));
    if (is_new) parts.push_back({{location, thread}});
    return part;
  };
  Costs spent(0, profile.events.size());
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    const auto [location, thread] = profile.self_costs.key(row);
    spent.add(part_at(location, thread), profile.self_costs.values(row));
  }
  for (uint32_t row = 0; row < profile.arcs.size(); ++row) {
    const Arc& arc = profile.arcs.key(row);
    if (arc.site && part_at(arc.site, arc.thread) == part_at(arc.callee, arc.thread)) continue;
    const uint32_t callee = part_at(arc.callee, arc.thread);
    parts[callee].arcs_in.push_back(row);
  }
  spent.resize(parts.size());

  std::vector<uint32_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater<>(),
                    [&](uint32_t part) { return cycle_at(parts[part].place.location); });
  for (const uint32_t part : order) {
    auto& [place, arcs_in] = parts[part];
    if (arcs_in.empty()) {
      if (std::ranges::none_of(events, [&](size_t event) { return spent[part][event]; })) continue;
      arcs_in.push_back(profile.arcs.size());
      profile.arcs.add({{}, place.location, place.thread}, std::vector<uint64_t>(spent.events()));
    }
    for (const size_t event : events) {
      uint64_t weight = 0;
      for (const uint32_t row : arcs_in) weight += profile.arcs.values(row)[event];
      Apportioner apportion(spent[part][event], weight > 0 ? weight : arcs_in.size());
      for (const uint32_t row : arcs_in) {
        uint64_t& value = profile.arcs.values(row)[event];
        value = apportion(weight > 0 ? value : 1);
        const Arc& arc = profile.arcs.key(row);
        if (arc.site) spent[part_at(arc.site, arc.thread)][event] += value;
      }
    }
  }
}

}  // namespace tally
