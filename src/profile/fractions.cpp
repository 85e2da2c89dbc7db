#include "profile/fractions.h"

#include <array>

#include "base/error.h"
#include "profile/sum_limit.h"

namespace tally {

bool match_fractions(std::string_view name, Profile& profile, const Profile& other) {
  if (other.events.size() != 2 || other.events[0].name != microsamples_event ||
      profile.events != std::vector{other.events[1]}) {
    return false;
  }
  const auto widen = [&]<typename Key>(CostTable<Key>& table) {
    CostTable<Key> wide;
    for (size_t row = 0; row < table.size(); ++row) {
      const uint64_t samples = table.values(row)[0];
      if (samples > largest_sum / microsamples_per_sample) {
        fail("{}: its counts are too large to go with counts that have fractions", name);
      }
      wide.add(table.key(row), std::array{samples * microsamples_per_sample, samples});
    }
    table = std::move(wide);
  };
  profile.events = other.events;
  widen(profile.self_costs);
  widen(profile.stack_costs);
  widen(profile.arcs);
  widen(profile.call_sites);
  widen(profile.region_costs);
  profile.rank_spreads.clear();
  SumLimit().add(name, profile);
  return true;
}

}  // namespace tally
