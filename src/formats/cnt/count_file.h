#pragma once

// The .cnt file that a program built with -ql writes.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

struct CountFile {
  std::string program;
  uint64_t program_time = 0;  // of its last modification, in nanoseconds since the epoch
  std::string tables;         // of all units; see unit_table.h
  std::vector<uint64_t> counters;
  bool operator==(const CountFile&) const = default;
};

bool is_count_file(std::string_view bytes);
CountFile decode_count_file(std::string_view name, std::string_view bytes);
std::string encode_count_file(const CountFile& file);

// Its one event, line_executions, is the sum of the lines' counts. Calls have no known callers.
Profile profile_of_counts(std::string_view name, const CountFile& file);
Profile read_count_file(std::string_view name, std::string_view bytes);

}  // namespace tally
