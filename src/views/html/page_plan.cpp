#include "views/html/page_plan.h"

#include <numeric>

#include "analysis/call_graph.h"
#include "analysis/lookup.h"
#include "profile/numbers.h"

namespace tally {

std::vector<uint32_t> row_numbers(size_t rows) {
  std::vector<uint32_t> numbers(rows);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

PagePlan::PagePlan(const Profile& shown, const HtmlOptions& chosen)
    : profile(shown),
      options(chosen),
      events(shown.events.size()),
      costs(shown),
      ownership(shown, chosen.ownership),
      call_costs(0, events) {
  choose_detail();
  for (const Location& location : profile.locations) {
    const bool has_line = is_detailed[location.function.index];
    places_of_locations_.push_back(
        add_place(location.function, has_line ? location.position : PositionId{}));
  }
  place_costs = Costs(places.size(), events);
  for (size_t row = 0; row < profile.self_costs.size(); ++row) {
    place_costs.add(place_of(profile.self_costs.key(row).location).index,
                    profile.self_costs.values(row));
  }
  add_calls();
}

double PagePlan::importance(std::span<const uint64_t> values) const {
  double largest = 0;
  for (size_t event = 0; event < events; ++event) {
    largest = std::max(largest, share_of(values[event], costs.totals[event]));
  }
  return largest;
}

void PagePlan::choose_detail() {
  constexpr size_t most_values = 1'200'000;
  constexpr size_t values_beside_costs = 4;
  // A function that only passes work on matters too, but less.
  constexpr double weight_of_inclusive = 0.02;

  std::vector<double> weights;
  for (uint32_t function = 0; function < profile.functions.size(); ++function) {
    by_importance.push_back({function});
    weights.push_back(importance(costs.self[function]) +
                      importance(costs.inclusive[function]) * weight_of_inclusive);
  }
  std::ranges::stable_sort(by_importance, std::greater<>(),
                           [&](FunctionId function) { return weights[function.index]; });

  std::vector<size_t> values(weights.size());
  Numbering seen;
  for (const Location& location : profile.locations) {
    if (location.position &&
        seen.number(pair_key(location.function.index, location.position.index)).second) {
      values[location.function.index] += events + values_beside_costs;
    }
  }
  is_detailed.resize(weights.size());
  size_t used = 0;
  for (const FunctionId function : by_importance) {
    is_detailed[function.index] = used <= most_values || values[function.index] == 0;
    used += values[function.index];
  }
}

Id<Place> PagePlan::add_place(FunctionId owner, PositionId position) {
  const auto [first, is_new] = place_numbers_.number(pair_key(owner.index, position.index));
  for (bool goes_on = is_new; goes_on;) {
    const Id<Place> place = places.add({owner, position});
    position = position ? profile.positions[position].inlined_at : PositionId{};
    if (!position) break;
    std::tie(places[place].inlined_at.index, goes_on) =
        place_numbers_.number(pair_key(owner.index, position.index));
  }
  return {first};
}

void PagePlan::add_calls() {
  const CostTable<Arc> arcs = call_arcs(profile);
  for (size_t row = 0; row < arcs.size(); ++row) {
    const Arc& arc = arcs.key(row);
    const PlaceCall call{place_of(arc.site), function_at(profile, arc.callee)};
    const auto [number, is_new] =
        call_numbers_.number(pair_key(call.place.index, call.callee.index));
    if (is_new) calls.add(call);
    calls[{number}].count += arc.calls;
    call_costs.add(number, arcs.values(row));
  }
}

Id<PlaceCall> PagePlan::call_of(LocationId site, FunctionId callee) const {
  return {call_numbers_.find(pair_key(place_of(site).index, callee.index)).value_or(UINT32_MAX)};
}

}  // namespace tally
