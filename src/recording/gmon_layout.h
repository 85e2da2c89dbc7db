#pragma once

// gmon.out as glibc writes it: a header, then records that each open with a tag byte.

#include <cstdint>

namespace tally::gmon {

inline constexpr char magic[4] = {'g', 'm', 'o', 'n'};
inline constexpr uint32_t version = 1;

enum class Tag : uint8_t { histogram, arc, basic_blocks };

struct [[gnu::packed]] Header {
  char magic[4];
  uint32_t version;
  uint64_t writer;  // spare in glibc; tells the process that wrote the file from all others
  uint32_t spare;
};

// Followed by a 16-bit count of samples for each bin.
template <typename Address>
struct [[gnu::packed]] Histogram {
  Address low;
  Address high;
  uint32_t bins;
  uint32_t samples_per_unit;
  char unit[15];
  char unit_letter;
};

template <typename Address>
struct [[gnu::packed]] Arc {
  Address from;  // in the caller
  Address to;    // in the callee
  uint32_t calls;
};

}  // namespace tally::gmon
