#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "recording/events/counter_code.h"

namespace tally {

struct GenericEvent {
  std::string name;  // perf's
  CounterCode code;
  std::string_view simulated_as;
  std::string_view alias;
  std::string_view name_in_profile;  // if it is not `name` in snake case
};

// A formula is event names with spaces between them, to be summed; "4*NAME" gives one a weight.
// The first formula whose events this processor has is the one to use.
struct Preset {
  std::string_view name;
  std::array<std::string_view, 3> formulas;
  std::string_view simulated_as;
};

const std::vector<GenericEvent>& generic_events();
std::span<const Preset> presets();

}  // namespace tally
