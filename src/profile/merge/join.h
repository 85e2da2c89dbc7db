#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

struct NamedProfile {
  std::string name;
  Profile profile;
};

// Puts the events of different kinds of profile side by side, in the order of the inputs.
Profile join_profiles(std::vector<NamedProfile> kinds);

}  // namespace tally
