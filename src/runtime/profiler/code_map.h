#pragma once

#include <cstdint>
#include <span>

#include "runtime/profiler/loaded_object.h"
#include "runtime/profiler/profile_file.h"

namespace tally::profiler {

// Lists each object in the profile when a sample first meets it, so that dlclose loses nothing.
// The format has one map for the whole run. An object that is loaded where another has been is
// therefore listed at addresses that no process has, and its samples are moved there.
class CodeMap {
public:
  void clear();
  // Turns run-time addresses into the profile's.
  void translate(std::span<uint64_t> addresses, ProfileFile& file);

private:
  struct Listed {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t identity = 0;
    uint64_t shift = 0;
  };

  uint64_t shift_of(const LoadedObject& object, ProfileFile& file);

  Listed listed_[4096];
  size_t count_ = 0;
  uint64_t spare_addresses_used_ = 0;
};

}  // namespace tally::profiler
