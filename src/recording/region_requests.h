#pragma once

#include <cstdint>

namespace tally {

// The client requests by which the region library talks to the engine. The engine keeps each
// thread's nesting, and reports regions that are unbalanced.
enum class RegionRequest : uint64_t {
  is_engine_here = 0x54590000,  // returns 1
  begin = 0x54590001,           // argument 1: the NUL-terminated name
  end = 0x54590002,             // argument 1: the NUL-terminated name
};

}  // namespace tally
