#pragma once

#include <cstdint>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Sampled stacks end in the very instructions that have the self costs, but counted ones only in
// their functions.
bool stacks_end_in_instructions(const Profile& profile, size_t event);

// Groups the rows of self costs with the rows of stack costs that hold the same work.
struct LeafGroups {
  LeafGroups(const Profile& profile, size_t event);

  bool are_instructions = false;  // or else functions; either way, of one thread
  uint32_t size = 0;
  std::vector<uint32_t> of_self_row;
  std::vector<uint32_t> of_stack_row;
};

}  // namespace tally
