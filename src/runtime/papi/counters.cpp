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
  // An estimate for some of the cores could not be marked as one.
  if (recipe->terms.empty() || kernel_groups_of({&*recipe, 1}).empty() || !is_on_all_cores(*recipe))
    return std::nullopt;
  const CountedEvent event{std::move(*recipe)};
  return Counters::can_run({event}, false) ? std::optional(event) : std::nullopt;
}

std::vector<Counters::Group> Counters::plan(const std::vector<CountedEvent>& events,
                                            bool is_multiplexed, std::vector<Place>& places) {
  std::vector<Group> groups;
  for (const CountedEvent& event : events) {
    Place& place = places.emplace_back();
    if (!event.engine_weights.empty()) continue;
    const auto partner = std::ranges::find_if(groups, [&](const Group& group) {
      return !is_multiplexed && can_share_group(group.events[0], event.recipe);
    });
    place.group = partner - groups.begin();
    groups.resize(std::max(groups.size(), place.group + 1));
    place.index = groups[place.group].events.size();
    groups[place.group].events.push_back(event.recipe);
  }
  for (Group& group : groups) group.parts = kernel_groups_of(group.events);
  return groups;
}

bool Counters::can_run(const std::vector<CountedEvent>& events, bool is_multiplexed) {
  // The program's other sets, or those of `tally stat`, may have their turns first.
  constexpr std::chrono::milliseconds patience{50};
  std::vector<Place> places;
  return std::ranges::all_of(plan(events, is_multiplexed, places), [&](const Group& group) {
    return std::ranges::all_of(group.parts, [&](const KernelGroup& part) {
      return part.codes.size() <= meter::most_counters && try_group(part, patience) == 0;
    });
  });
}

Counters::Counters(std::vector<CountedEvent> events, bool is_multiplexed)
    : events_(std::move(events)), groups_(plan(events_, is_multiplexed, places_)) {
  for (const CountedEvent& event : events_) uses_engine_ |= !event.engine_weights.empty();
  for (Group& group : groups_) {
    for (const KernelGroup& part : group.parts) {
      meter::ThreadCounters& counters = group.counters.emplace_back();
      is_open_ &= part.codes.size() <= meter::most_counters &&
                  counters.open(part.codes.data(), part.codes.size());
      group.growth.resize(group.growth.size() + part.reply_words());
    }
  }
}

Counters::~Counters() {
  for (Group& group : groups_) {
    for (meter::ThreadCounters& counters : group.counters) counters.close();
  }
}

Counters::Reading Counters::blank_reading() const {
  Reading reading;
  for (const Group& group : groups_)
    reading.groups.push_back({std::vector<uint64_t>(group.growth.size())});
  return reading;
}

void Counters::read_kernel(Reading& reading) const {
  for (size_t index = 0; index < groups_.size(); ++index) {
    auto& [replies, is_valid] = reading.groups[index];
    uint64_t* reply = replies.data();
    is_valid = true;
    for (size_t part = 0; part < groups_[index].parts.size(); ++part) {
      is_valid &= groups_[index].counters[part].read(reply);
      reply += groups_[index].parts[part].reply_words();
    }
  }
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
  const auto [number, index] = places_[event];
  const Group& group = groups_[number];
  if (!start.groups[number].is_valid || !end.groups[number].is_valid) return std::nullopt;
  std::ranges::transform(end.groups[number].replies, start.groups[number].replies,
                         group.growth.begin(), std::minus());
  const EventCount count = count_in(group.growth, group.parts, group.events, index);
  return count.time_running == 0 ? std::nullopt : std::optional(count.scaled());
}

}  // namespace tally::papi
