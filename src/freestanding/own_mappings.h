#pragma once

#include "freestanding/file.h"

namespace tally::freestanding {

// A line of /proc/self/maps.
struct OwnMapping {
  explicit OwnMapping(const char* line) : rest(line) {
    start = take_number(rest, 16);
    end = take_number(++rest, 16);
  }
  bool is_executable() const { return rest[3] == 'x'; }

  uint64_t start;
  uint64_t end;
  const char* rest;  // from the blank before the permissions
};

// Calls `visit` with each OwnMapping, in the order of their addresses. False if /proc is out of
// reach.
template <typename Visit>
bool for_each_own_mapping(Visit visit) {
  const OpenFile maps("/proc/thread-self/maps");
  maps.for_each_line<LongText>([&](const LongText& line) { visit(OwnMapping(line.c_str())); });
  return static_cast<bool>(maps);
}

}  // namespace tally::freestanding
