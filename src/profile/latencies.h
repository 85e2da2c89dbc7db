#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace tally {

// What a simulated miss costs, in cycles, on top of one per instruction.
struct Latencies {
  uint64_t first_level_miss = 10;
  uint64_t last_level_miss = 100;
  uint64_t misprediction = 15;

  // They are kept among the settings of a Run. Loading leaves them as they are if it has none.
  void store(std::map<std::string, std::string>& settings) const;
  void load(const std::map<std::string, std::string>& settings);
};

}  // namespace tally
