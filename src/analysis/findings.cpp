#include "analysis/findings.h"

#include <cmath>
#include <map>
#include <numeric>

#include "analysis/events.h"
#include "analysis/lookup.h"

namespace tally {
namespace {

// The first three places need less than the others. web/src/model/findings.ts has the same rule.
bool deserves_place(size_t rank, uint64_t cost, uint64_t total) {
  constexpr size_t most_findings = 5;
  const double least = rank == 0 ? 0 : rank < 3 ? 0.005 : 0.02;
  return rank < most_findings && cost > 0 &&
         static_cast<double>(cost) >= least * static_cast<double>(total);
}

}  // namespace

Findings::Findings(const Profile& profile, const OwnershipRules& rules)
    : profile_(profile),
      ownership_(profile, rules),
      has_own_code_(ownership_.has_named_code()),
      system_(profile, has_own_code_ ? ownership_.own_locations()
                                     : std::vector<bool>(profile.locations.size(), true)),
      costs_(profile),
      own_costs_(profile.functions.size(), profile.events.size()),
      own_rows_(profile.functions.size()),
      handovers_(profile.events.size()) {
  if (is_heap_profile(profile)) heap_sites_.emplace(profile, ownership_);
  for (uint32_t row = 0; row < profile.self_costs.size(); ++row) {
    const LocationId location = profile.self_costs.key(row).location;
    if (!system_.is_own(location)) continue;
    own_costs_.add(function_at(profile, location).index, profile.self_costs.values(row));
    own_rows_[function_at(profile, location).index].push_back(row);
  }
  if (!has_data_costs(profile)) return;
  const DataRows data(profile, ownership_);
  find_shared_lines(data);
  find_wasted_bytes(data);
}

const SystemCosts::Handover& Findings::handover(size_t event) {
  if (!handovers_[event]) handovers_[event] = system_.hand_up(event);
  return *handovers_[event];
}

// A system function that is a finding of its own is judged by all that it did.
uint64_t Findings::cost_of(FunctionId function, const std::vector<size_t>& events) {
  const Costs& self = own_rows_[function.index].empty() ? costs_.self : own_costs_;
  uint64_t sum = 0;
  for (const size_t event : events) {
    sum = capped_sum(sum, self[function.index][event]);
    for (const SystemCosts::Charge& charge : handover(event).charges) {
      if (function_at(profile_, charge.site) == function) sum = capped_sum(sum, charge.cost);
    }
  }
  return sum;
}

std::vector<Finding::Line> Findings::lines_of(FunctionId function,
                                              const std::vector<size_t>& events) {
  std::map<std::pair<FileId, uint32_t>, Finding::Line> by_number;
  const auto add = [&](LocationId location, uint64_t cost) {
    const PositionId own = ownership_.own_position(profile_.locations[location]);
    const Position at = own ? profile_.positions[own] : Position{};
    if (!at.file || at.line == 0 || cost == 0) return;
    if (ownership_.is_inlined_at_unknown_line(profile_.locations[location])) return;
    Finding::Line& line = by_number[{at.file, at.line}];
    line = {at.file, at.line, at.function != function ? at.function : line.inlined,
            capped_sum(line.cost, cost)};
  };
  for (const size_t event : events) {
    for (const uint32_t row : own_rows_[function.index])
      add(profile_.self_costs.key(row).location, profile_.self_costs.values(row)[event]);
    for (const SystemCosts::Charge& charge : handover(event).charges) {
      if (function_at(profile_, charge.site) == function) add(charge.site, charge.cost);
    }
  }
  std::vector<Finding::Line> lines;
  for (const auto& [number, line] : by_number) lines.push_back(line);
  std::ranges::stable_sort(lines, std::greater<>(), &Finding::Line::cost);
  return lines;
}

Finding Findings::describe(FunctionId function, uint64_t cost, size_t event) {
  Finding finding{function, cost};
  finding.is_estimate =
      (handover(event).is_estimate || profile_.events[event].inclusive_is_estimated) &&
      cost > own_costs_[function.index][event];
  finding.lines = lines_of(function, {event});
  explain_heap(finding);
  explain_locks(finding, event);
  if (finding.reasons.empty()) explain_library(finding, event);
  if (const auto data = data_reasons_.find(function); data != data_reasons_.end()) {
    finding.reasons.insert(finding.reasons.begin(), data->second.begin(), data->second.end());
    finding.is_about_data = true;
  }
  explain_calls(finding, event);
  explain_misses(finding);
  explain_speed(finding);
  explain_spread(finding, event);
  return finding;
}

std::vector<Finding> Findings::in(size_t event) {
  if (has_only_totals(profile_)) return {};
  // What no own code led to stays with the function that did the work.
  const std::vector<double> outside = system_.workers_for({}, event);
  std::vector<uint64_t> costs;
  for (size_t function = 0; function < outside.size(); ++function) {
    const uint64_t system = costs_.self[function][event] - own_costs_[function][event];
    const double kept = std::round(outside[function]);
    costs.push_back(own_costs_[function][event] +
                    (kept < static_cast<double>(system) ? static_cast<uint64_t>(kept) : system));
  }
  for (const SystemCosts::Charge& charge : handover(event).charges) {
    if (charge.site) costs[function_at(profile_, charge.site).index] += charge.cost;
  }
  std::vector<uint32_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](uint32_t at) { return costs[at]; });

  std::vector<Finding> findings;
  for (const uint32_t function : order) {
    if (!deserves_place(findings.size(), costs[function], costs_.totals[event])) break;
    findings.push_back(describe({function}, costs[function], event));
  }
  for (const FunctionId suspect : heap_suspects()) {
    if (std::ranges::count(findings, suspect, &Finding::function) > 0) continue;
    Finding finding{suspect};
    explain_heap(finding);
    if (!finding.reasons.empty())
      findings.push_back(describe(suspect, costs[suspect.index], event));
  }
  for (const auto& [suspect, reasons] : data_reasons_) {
    if (std::ranges::count(findings, suspect, &Finding::function) == 0)
      findings.push_back(describe(suspect, costs[suspect.index], event));
  }
  std::ranges::stable_sort(findings, std::greater<>(), &Finding::cost);
  return findings;
}

}  // namespace tally
