#pragma once

// gmon.out, as programs built with -pg write it: samples by address, and calls by their two ends.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

namespace tally {

struct GmonData {
  struct Range {
    uint64_t low = 0;
    uint64_t high = 0;
    uint32_t bins = 0;
    auto operator<=>(const Range&) const = default;
  };

  std::map<Range, std::map<uint32_t, uint64_t>> histograms;  // the samples in each bin that has any
  uint32_t samples_per_second = 0;                           // 0 without a histogram
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> arcs;    // the calls from and to an address
  bool operator==(const GmonData&) const = default;
};

bool is_gmon_file(std::string_view bytes);
// Takes addresses of 64 or 32 bits.
GmonData decode_gmon(std::string_view name, std::string_view bytes);
std::string encode_gmon(const GmonData& data);

// Throws, naming `name`, if the two cannot be of one program.
void add_gmon(GmonData& sum, std::string_view name, const GmonData& more);

}  // namespace tally
