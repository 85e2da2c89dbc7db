#include "collect/meter/regions.h"

#include <map>

#include "base/text.h"

namespace tally {
namespace {

struct RegionImbalance {
  uint64_t never_ended = 0;
  uint64_t never_begun = 0;
};

std::string times_in_words(uint64_t count) {
  return count == 1 ? "once" : with_commas(count) + " times";
}

std::vector<std::string> describe_imbalances(const std::map<std::string, RegionImbalance>& all) {
  constexpr size_t most_warnings = 20;
  std::vector<std::string> warnings;
  for (const auto& [name, imbalance] : all) {
    if (imbalance.never_ended > 0) {
      warnings.push_back(fmt::format(
          "Unbalanced region \"{}\": begun but not ended, {}. It was closed with the region, "
          "thread or process around it.",
          name, times_in_words(imbalance.never_ended)));
    }
    if (imbalance.never_begun > 0) {
      warnings.push_back(fmt::format(
          "Unbalanced region \"{}\": ended while not open in that thread, {}. That was ignored.",
          name, times_in_words(imbalance.never_begun)));
    }
  }
  if (warnings.size() > most_warnings) {
    warnings[most_warnings] =
        fmt::format("{} more regions are unbalanced.", warnings.size() - most_warnings);
    warnings.resize(most_warnings + 1);
  }
  return warnings;
}

}  // namespace

std::unique_ptr<MeterMemory> memory_for_regions(std::span<const EventGroup> events,
                                                std::vector<std::string>& warnings) {
  try {
    return std::make_unique<MeterMemory>(events);
  } catch (const Error& error) {
    warnings.push_back(fmt::format("No regions are recorded: {}.", error.what()));
    return nullptr;
  }
}

Measurements read_regions(const MeterMemory& memory, const std::vector<EventGroup>& events,
                          pid_t program) {
  try {
    return read_measurements(memory, events, program);
  } catch (const Error& error) {
    return {.warnings = {fmt::format("The regions are lost: {}.", error.what())}};
  }
}

std::vector<std::string> add_regions(ProfileBuilder& builder, const Measurements& measurements,
                                     std::span<const ThreadId> threads) {
  const Profile& profile = builder.profile();
  std::vector<std::optional<size_t>> columns;
  for (const auto& name : measurements.event_names) columns.push_back(profile.find_event(name));
  std::map<std::string, RegionImbalance> imbalances;
  for (size_t index = 0; index < measurements.threads.size(); ++index) {
    const MeasuredThread& thread = measurements.threads[index];
    std::vector<RegionId> regions(thread.scopes.size());
    for (const MeasuredEdge& edge : thread.edges) {
      const MeasuredScope& scope = thread.scopes[edge.to];
      if (!scope.region_name) continue;
      RegionImbalance& imbalance = imbalances[*scope.region_name];
      imbalance.never_ended += scope.cut_short + scope.open_at_end;
      imbalance.never_begun += scope.stray_ends;
      if (edge.entries == 0 && edge.inclusive[0] == 0) continue;
      const RegionId parent = edge.from ? regions[*edge.from] : RegionId{};
      regions[edge.to] = builder.region(parent, *scope.region_name);
      std::vector<uint64_t> values(profile.events.size());
      for (size_t cost = 0; cost < columns.size(); ++cost) {
        if (columns[cost]) values[*columns[cost]] = edge.inclusive[cost];
      }
      builder.add(RegionCost{regions[edge.to], threads[index], edge.entries}, values);
    }
  }
  return describe_imbalances(imbalances);
}

}  // namespace tally
