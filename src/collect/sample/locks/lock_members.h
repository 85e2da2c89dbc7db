#pragma once

#include <cstdint>
#include <string>

#include "symbols/dwarf/types.h"

namespace tally {

// The way from a variable to the lock that one of its bytes belongs to.
struct LockMember {
  std::string path;      // such as "[2].lock"
  uint64_t size = 0;     // of what the path leads to
  uint64_t rest = 0;     // how far inside that the byte lies
  bool is_lock = false;  // whether that has one of the libraries' lock types
};

LockMember lock_member_at(const dwarf::Type& type, uint64_t offset);

}  // namespace tally
