#pragma once

// The simulated LL.

#include <bit>

#include "engine/thread.h"

namespace tally::engine {

struct LastLevelShape {
  uint32_t line_log2;
  uint32_t set_log2;
  uint32_t ways;

  static constexpr LastLevelShape of(const recording::CacheGeometry& geometry) {
    return {static_cast<uint32_t>(std::countr_zero(geometry.line_size)),
            static_cast<uint32_t>(std::countr_zero(geometry.sets())), geometry.ways};
  }
  bool operator==(const LastLevelShape&) const = default;

  uint64_t line_size() const { return uint64_t{1} << line_log2; }
};

class LastLevel {
public:
  LastLevel(Thread& thread, const LastLevelShape& shape) : thread_(thread), shape_(shape) {}

  bool misses(uint64_t address, uint64_t size) const {
    bool missed = false;
    for (uint64_t line = align_down(address, shape_.line_size()); line < address + size;
         line += shape_.line_size())
      missed |= misses_line(line);
    return missed;
  }
  bool misses_line(uint64_t address) const {
    const uint64_t line = address >> shape_.line_log2;
    return is_packed() ? misses_packed(line) : misses_listed(line);
  }
  // Whether an access would hit, and change nothing.
  bool is_newest(uint64_t address) const {
    const uint64_t line = address >> shape_.line_log2;
    if (!is_packed()) return *list_of(set_of(line)) == line;
    return tags_of(set_of(line))[stored_order_of(set_of(line)) & 15] == tag_of(line);
  }

  void prefetch(uint64_t address) const {
    const uint64_t set = set_of(address >> shape_.line_log2);
    __builtin_prefetch(tags_of(set));
    __builtin_prefetch(&stored_order_of(set));
  }

  // Gives the lines of a range of pages their new addresses, as the most recently used.
  void move(uint64_t from, uint64_t size, uint64_t to) const;

private:
  static constexpr uint32_t packed_ways = 16;
  static constexpr uint64_t first_order = 0xfedc'ba98'7654'3210;  // which zeroed memory stands for
  using Tags = uint32_t[packed_ways];

  // Most geometries allow it: a tag of a 47-bit address must fit 31 bits.
  bool is_packed() const {
    return shape_.ways <= packed_ways && shape_.line_log2 + shape_.set_log2 >= 16 &&
           (uint64_t{packed_ways} << shape_.set_log2) <= recording::most_last_level_lines;
  }
  uint64_t set_of(uint64_t line) const { return line & ((uint64_t{1} << shape_.set_log2) - 1); }

  uint32_t tag_of(uint64_t line) const { return (line >> shape_.set_log2) + 1; }
  uint64_t* list_of(uint64_t set) const {
    return &thread_.at<uint64_t>(thread_area::ll) + set * shape_.ways;
  }
  Tags& tags_of(uint64_t set) const { return (&thread_.at<Tags>(thread_area::ll))[set]; }
  uint64_t& stored_order_of(uint64_t set) const {
    return reinterpret_cast<uint64_t*>(tags_of(uint64_t{1} << shape_.set_log2))[set];
  }
  // The address of a set's line of this age, or 0.
  uint64_t address_at(uint64_t set, uint32_t age) const;
  void empty(uint64_t set) const;

  // A set is a list of its lines, in order of use.
  bool misses_listed(uint64_t line) const {
    uint64_t* way = list_of(set_of(line));
    uint64_t displaced = line;
    for (const uint64_t* end = way + shape_.ways; way != end; ++way) {
      std::swap(displaced, *way);
      if (displaced == line) return false;
    }
    return true;
  }

  // A set is 16 tags that stay in place, and a word that lists their numbers in order of use, four
  // bits each. Searching a list would mispredict on nearly every hit, after waiting for memory.
  bool misses_packed(uint64_t line) const {
    constexpr uint64_t ones = 0x1111'1111'1111'1111;
    Tags& tags = tags_of(set_of(line));
    const uint64_t order = stored_order_of(set_of(line)) ^ first_order;
    const uint32_t tag = tag_of(line);
    const uint32_t matches = ways_that_hold(tags, tag);
    uint64_t way = order >> 4 * (shape_.ways - 1) & 15;
    if (matches != 0) {
      way = std::countr_zero(matches);
    } else {
      tags[way] = tag;
    }
    const uint64_t others = order ^ way * ones;
    const uint64_t place = (others - ones) & ~others & ones << 3;  // its lowest bit is right
    const uint64_t moved = place ^ (place - 1);
    stored_order_of(set_of(line)) = ((order & ~moved) | (order << 4 & moved) | way) ^ first_order;
    return matches == 0;
  }

  // One bit a way. The vector registers are the program's, and plain SSE keeps their upper parts.
  uint32_t ways_that_hold(const Tags& tags, uint32_t tag) const {
    asm("movdqa %%xmm0, (%1); movdqa %%xmm1, 16(%1); movdqa %%xmm2, 32(%1)\n"
        "movd %0, %%xmm0\n"
        "pshufd $0, %%xmm0, %%xmm1; pcmpeqd (%2), %%xmm1\n"
        "pshufd $0, %%xmm0, %%xmm2; pcmpeqd 16(%2), %%xmm2; packssdw %%xmm2, %%xmm1\n"
        "pshufd $0, %%xmm0, %%xmm2; pcmpeqd 32(%2), %%xmm2\n"
        "pshufd $0, %%xmm0, %%xmm0; pcmpeqd 48(%2), %%xmm0; packssdw %%xmm0, %%xmm2\n"
        "packsswb %%xmm2, %%xmm1; pmovmskb %%xmm1, %0\n"
        "movdqa (%1), %%xmm0; movdqa 16(%1), %%xmm1; movdqa 32(%1), %%xmm2"
        : "+r"(tag)
        : "r"(thread_.spilled_vectors), "r"(tags), "m"(tags));
    return tag;
  }

  Thread& thread_;
  const LastLevelShape& shape_;
};

}  // namespace tally::engine
