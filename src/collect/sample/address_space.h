#pragma once

#include <cstdint>
#include <map>

#include "collect/sample/code_file.h"

namespace tally {

// The code that one process has mapped.
class AddressSpace {
public:
  struct Mapping {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t bias = 0;  // a run-time address minus its link-time address
    CodeFile* file = nullptr;
  };

  // Takes the place of whatever it overlaps.
  void add(const Mapping& mapping);
  const Mapping* find(uint64_t address) const;
  // The last one that ends at or below the address. A binary's data follows its code.
  const Mapping* find_below(uint64_t address) const;

private:
  std::map<uint64_t, Mapping> by_end_;
};

}  // namespace tally
