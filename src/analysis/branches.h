#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace tally {

// A place where the program chose its way: a conditional branch, or a jump with several targets.
struct Branch {
  struct Target {
    LocationId location;
    uint64_t count = 0;
  };

  LocationId from;
  bool is_conditional = false;
  uint64_t taken = 0;
  uint64_t not_taken = 0;
  std::vector<Target> targets;  // of the taken side, the most frequent first
  bool goes_back = false;       // as the branch that repeats a loop does

  uint64_t executions() const { return taken + not_taken; }
  // Whether laying the code out the other way round would save jumps.
  bool is_against_layout() const { return is_conditional && !goes_back && taken > not_taken; }
};

// By function, and within each in the order of the code.
std::vector<Branch> branches_of(const Profile& profile);

}  // namespace tally
