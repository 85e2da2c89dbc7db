#include "runtime/papi/counters.h"

#include <tally/papi/papi.h>

#include <algorithm>

#include "processor/in_process.h"

namespace tally::papi {
namespace {

bool read_engine(EngineTotals& totals) {
  const uint64_t words[6] = {static_cast<uint64_t>(RegionRequest::read_totals),
                             reinterpret_cast<uintptr_t>(&totals)};
  return processor::make_client_request(words) == 1;
}

// Empty unless the engine knows all that it takes.
std::vector<int> engine_weights_of(const EventRecipe& recipe) {
  EngineTotals totals{};
  read_engine(totals);
  const bool is_all_branches = recipe.name == "papi_br_ins" || recipe.name == "branches";
  const std::string_view parts = is_all_branches
                                     ? "conditional_branches, indirect_branches, other_branches"
                                     : recipe.simulated_as;
  std::vector<int> weights;
  for (const std::string_view name : EngineTotals::names) {
    const bool is_part =
        (", " + std::string(parts) + ",").find(" " + std::string(name) + ",") != std::string::npos;
    if (is_part && (totals.known >> weights.size() & 1) == 0) return {};
    const bool is_subtracted = recipe.name == "papi_br_prc" && name.ends_with("mispredictions");
    weights.push_back(!is_part ? 0 : is_subtracted ? -1 : 1);
  }
  return parts.empty() ? std::vector<int>() : weights;
}

}  // namespace

bool is_under_engine() {
  EngineTotals ignored{};
  return read_engine(ignored);
}

std::optional<CountedEvent> CountedEvent::find(const std::string& spelling, int domain) {
  std::optional<EventRecipe> recipe = find_event_recipe(spelling);
  if (!recipe) return std::nullopt;
  // Under the engine the hardware would count the engine's own work.
  if (!recipe->is_software() && is_under_engine()) {
    std::vector<int> weights = engine_weights_of(*recipe);
    if (weights.empty() || (domain & PAPI_DOM_USER) == 0) return std::nullopt;
    return CountedEvent{std::move(*recipe), std::move(weights)};
  }
  // In user mode a context switch would never be seen.
  for (EventTerm& term : recipe->terms) {
    if (recipe->mode_is_chosen) break;
    term.code.exclude_user = (domain & PAPI_DOM_USER) == 0;
    term.code.exclude_kernel = (domain & PAPI_DOM_KERNEL) == 0 && !recipe->happens_only_in_kernel();
  }
  const CountedEvent event{std::move(*recipe)};
  return Counters({event}, false).is_open() ? std::optional(event) : std::nullopt;
}

Counters::Counters(std::vector<CountedEvent> events, bool is_multiplexed)
    : events_(std::move(events)) {
  std::vector<std::vector<CounterCode>> codes;
  for (const CountedEvent& event : events_) {
    Place& place = places_.emplace_back();
    uses_engine_ |= !event.engine_weights.empty();
    if (!event.engine_weights.empty()) continue;
    // Software events stay apart, so that they count even while the hardware is busy.
    const auto partner = std::ranges::find_if(codes, [&](const std::vector<CounterCode>& group) {
      return !is_multiplexed && !group.empty() &&
             (group[0].type == PERF_TYPE_SOFTWARE) == event.recipe.is_software();
    });
    place.group = partner - codes.begin();
    codes.resize(std::max(codes.size(), place.group + 1));
    place.first += codes[place.group].size();
    for (const EventTerm& term : event.recipe.terms) codes[place.group].push_back(term.code);
  }
  for (const std::vector<CounterCode>& group : codes) {
    meter::ThreadCounters& counters = groups_.emplace_back();
    is_open_ &= group.size() <= meter::most_counters && counters.open(group.data(), group.size());
  }
}

Counters::~Counters() {
  for (meter::ThreadCounters& group : groups_) group.close();
}

Counters::Reading Counters::blank_reading() const {
  return {std::vector<Reading::Group>(groups_.size())};
}

void Counters::read_kernel(Reading& reading) const {
  for (size_t index = 0; index < groups_.size(); ++index)
    reading.groups[index].is_valid = groups_[index].read(reading.groups[index].values);
}

void Counters::take_at_start(Reading& reading) const {
  read_kernel(reading);
  if (uses_engine_) read_engine(reading.engine);
}

void Counters::take_at_end(Reading& reading) const {
  if (uses_engine_) read_engine(reading.engine);
  read_kernel(reading);
}

std::optional<uint64_t> Counters::growth(size_t event, const Reading& start,
                                         const Reading& end) const {
  if (const std::vector<int>& weights = events_[event].engine_weights; !weights.empty()) {
    uint64_t sum = 0;
    for (size_t index = 0; index < weights.size(); ++index)
      sum += weights[index] * (end.engine.values[index] - start.engine.values[index]);
    return sum;
  }
  const auto [group, first] = places_[event];
  Reading::Group grown = end.groups[group];
  for (size_t index = 0; index < meter::most_values; ++index)
    grown.values[index] -= start.groups[group].values[index];
  const uint64_t running = grown.values[meter::time_running];
  if (!grown.is_valid || !start.groups[group].is_valid || running == 0) return std::nullopt;
  return scale_count(events_[event].recipe.value_of(std::span(grown.values).subspan(first)),
                     grown.values[meter::time_enabled], running);
}

}  // namespace tally::papi
