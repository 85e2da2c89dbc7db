#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "analysis/ownership.h"
#include "analysis/row_edits.h"
#include "analysis/selection.h"

namespace tally {
namespace {

class OwnCodeCharger {
public:
  explicit OwnCodeCharger(Profile& profile) : profile_(profile), values_(profile.events.size()) {
    const Ownership ownership(profile);
    for (Location& location : profile.locations) {
      is_own_.push_back(ownership.is_own(location));
      if (is_own_.back() && location.position) {
        location.position = ownership.own_position(location.position);
      }
    }
    nowhere_ = profile.locations.add({.function = profile.functions.add({"[outside own code]"})});
    is_own_.push_back(true);
    has_own_code_.resize(profile.functions.size());
    for (uint32_t location = 0; location < is_own_.size(); ++location) {
      if (is_own_[location]) has_own_code_[function_at(profile, {location}).index] = true;
    }
  }

  void charge() {
    const CallGraph graph(profile_);
    recursive_ = graph.recursive_functions();
    leads_to_own_code_ = graph.leading_to(has_own_code_);
    CostTable<SelfCost> charges;
    bool is_estimate = false;
    for (size_t event = 0; event < profile_.events.size(); ++event) {
      const InclusiveSource source = graph.functions.sources[event];
      if (source == InclusiveSource::stacks) charge_by_stacks(event, charges);
      if (source == InclusiveSource::arcs) is_estimate |= charge_by_arcs(graph, event, charges);
      if (source == InclusiveSource::none) continue;
      for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
        if (!is_own(profile_.self_costs.key(row).location))
          profile_.self_costs.values(row)[event] = 0;
      }
    }
    for (size_t row = 0; row < charges.size(); ++row) {
      profile_.self_costs.add(charges.key(row), charges.values(row));
    }
    cut_stacks();
    drop_system_rows();
    if (is_estimate) {
      add_note(profile_,
               "where system code calls back into own code, its callers' charges are estimated");
    }
  }

private:
  bool is_own(LocationId location) const { return location && is_own_[location.index]; }

  void add_charge(CostTable<SelfCost>& charges, SelfCost key, size_t event, uint64_t value) {
    values_[event] = value;
    if (value > 0) charges.add(key, values_);
    values_[event] = 0;
  }

  // For each stack, its part up to the innermost frame of own code; none if it has no such frame.
  std::vector<StackId> own_parts() const {
    std::vector<StackId> parts;
    for (const StackNode& node : profile_.stacks) {
      const StackId outer = node.caller ? parts[node.caller.index] : StackId{};
      parts.push_back(is_own(node.location) ? profile_.stacks.id_of(node) : outer);
    }
    return parts;
  }

  void charge_by_stacks(size_t event, CostTable<SelfCost>& charges) {
    const std::vector<StackId> parts = own_parts();
    for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
      const StackCost& cost = profile_.stack_costs.key(row);
      const StackId part = parts[cost.stack.index];
      if (part == cost.stack) continue;
      add_charge(charges, {part ? profile_.stacks[part].location : nowhere_, cost.thread}, event,
                 profile_.stack_costs.values(row)[event]);
    }
  }

  void cut_stacks() {
    if (profile_.stack_costs.empty()) return;
    const std::vector<StackId> parts = own_parts();
    const StackId outside = profile_.stacks.add({{}, nowhere_});
    for (size_t row = 0; row < profile_.stack_costs.size(); ++row) {
      StackId& stack = profile_.stack_costs.key(row).stack;
      stack = parts[stack.index] ? parts[stack.index] : outside;
    }
  }

  // A call that cannot come back to own code is system cost as a whole. Returns that cost for each
  // arc, and adds it to what the callers in system code have to pass on.
  std::vector<long double> pass_whole_calls(size_t event, std::vector<long double>& pending) const {
    std::vector<long double> passed(profile_.arcs.size());
    for (size_t row = 0; row < passed.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      if (leads_to_own_code_[function_at(profile_, arc.callee).index]) continue;
      passed[row] = profile_.arcs.values(row)[event];
      if (arc.site && !is_own(arc.site))
        pending[function_at(profile_, arc.site).index] += passed[row];
    }
    return passed;
  }

  // A PLT stub is within its caller's inclusive cost but in none of its arcs. So what a function's
  // arcs leave unexplained is shared among its calls of system code.
  void add_stub_costs(const CallGraph& graph, size_t event,
                      std::vector<long double>& passed) const {
    std::vector<long double> unexplained;
    for (size_t function = 0; function < has_own_code_.size(); ++function) {
      unexplained.push_back(graph.functions.inclusive[function][event] -
                            graph.functions.self[function][event]);
    }
    const auto system_calls = [&](const Arc& arc) {
      return is_own(arc.site) && !leads_to_own_code_[function_at(profile_, arc.callee).index]
                 ? arc.calls
                 : 0;
    };
    std::vector<uint64_t> calls(unexplained.size());
    for (size_t row = 0; row < passed.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      if (!arc.site) continue;
      unexplained[function_at(profile_, arc.site).index] -= profile_.arcs.values(row)[event];
      calls[function_at(profile_, arc.site).index] += system_calls(arc);
    }
    for (size_t row = 0; row < passed.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      if (system_calls(arc) == 0) continue;
      const uint32_t caller = function_at(profile_, arc.site).index;
      if (recursive_[caller] || unexplained[caller] <= 0) continue;
      passed[row] += unexplained[caller] * arc.calls / calls[caller];
    }
  }

  // Hands each function's system cost up its arcs, in proportion, until it reaches own code.
  // Returns what passed through each arc.
  std::vector<long double> hand_up(const CallGraph& graph, size_t event,
                                   std::vector<long double>& pending) const {
    constexpr int most_rounds = 200;
    std::vector<std::vector<uint32_t>> arcs_in(pending.size());
    std::vector<long double> sum_in(pending.size());
    for (uint32_t row = 0; row < profile_.arcs.size(); ++row) {
      const uint32_t callee = function_at(profile_, profile_.arcs.key(row).callee).index;
      if (profile_.arcs.values(row)[event] > 0) arcs_in[callee].push_back(row);
      sum_in[callee] += profile_.arcs.values(row)[event];
    }
    std::vector<uint32_t> order = graph.callers_first();
    std::erase_if(order, [&](uint32_t function) { return !leads_to_own_code_[function]; });
    std::ranges::reverse(order);
    std::vector<long double> passed = pass_whole_calls(event, pending);
    bool moved = true;
    for (int round = 0; round < most_rounds && std::exchange(moved, false); ++round) {
      for (const uint32_t function : order) {
        if (pending[function] < 1e-3 || sum_in[function] == 0) continue;
        const long double rate = std::exchange(pending[function], 0) / sum_in[function];
        moved = true;
        for (const uint32_t row : arcs_in[function]) {
          const long double part = rate * profile_.arcs.values(row)[event];
          const LocationId site = profile_.arcs.key(row).site;
          passed[row] += part;
          if (site && !is_own(site)) pending[function_at(profile_, site).index] += part;
        }
      }
    }
    return passed;
  }

  // Returns whether an arc from own code also held more own code, so had to be split.
  bool charge_by_arcs(const CallGraph& graph, size_t event, CostTable<SelfCost>& charges) {
    std::vector<long double> pending(profile_.functions.size());
    uint64_t uncharged = 0;
    for (size_t row = 0; row < profile_.self_costs.size(); ++row) {
      const LocationId location = profile_.self_costs.key(row).location;
      if (is_own(location)) continue;
      pending[function_at(profile_, location).index] += profile_.self_costs.values(row)[event];
      uncharged += profile_.self_costs.values(row)[event];
    }
    std::vector<long double> passed = hand_up(graph, event, pending);
    add_stub_costs(graph, event, passed);
    bool was_split = false;
    Rounder round;
    for (size_t row = 0; row < passed.size(); ++row) {
      const Arc& arc = profile_.arcs.key(row);
      uint64_t& value = profile_.arcs.values(row)[event];
      auto part = static_cast<uint64_t>(std::round(passed[row]));
      if (is_own(arc.site)) {
        part = std::min(round(passed[row]), uncharged);
        add_charge(charges, {arc.site, arc.thread}, event, part);
        uncharged -= part;
        was_split |= part > 0 && part + 1 < value;
      }
      value = part > 0 && part + 1 >= value ? 0 : value - part;
    }
    add_charge(charges, {nowhere_}, event, uncharged);
    return was_split;
  }

  // System functions stay only where they lead back to own code.
  void drop_system_rows() {
    const auto is_system = [&](FunctionId function) { return !has_own_code_[function.index]; };
    drop_empty_rows(profile_.self_costs, [](const SelfCost&) { return false; });
    drop_empty_rows(profile_.arcs,
                    [&](const Arc& arc) { return !is_system(function_at(profile_, arc.callee)); });
    const Ownership ownership(profile_);
    std::erase_if(profile_.line_counts, [&](const LineCount& line) {
      return is_system(line.function) || !ownership.is_own(line.file);
    });
    std::erase_if(profile_.branches, [&](const BranchEdge& edge) { return !is_own(edge.from); });
    profile_.rank_spreads.clear();
  }

  Profile& profile_;
  std::vector<bool> is_own_;        // for each location
  std::vector<bool> has_own_code_;  // for each function
  std::vector<bool> leads_to_own_code_;
  std::vector<bool> recursive_;
  LocationId nowhere_;
  std::vector<uint64_t> values_;  // all zero between charges
};

}  // namespace

void charge_own_code(Profile& profile) {
  prefer_arcs_to_coarse_stacks(profile);
  OwnCodeCharger(profile).charge();
}

}  // namespace tally
