#pragma once

// The simulated LL. A set is a list of its lines, in order of use.
//
// Waiting for a set to come from the real caches is the largest cost of a miss, so where it can, a
// set holds tags of 16 bits. The upper byte is the number of a zone, which stands for the high bits
// of the address. A thread that touches more zones than that can name goes over to whole lines.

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
    if (!allows_tags()) return misses_in_list(line);
    const uint32_t number = first_number_for(line);
    if (zones().high_bits[number] != zone_of(line)) return misses_in_other_zone(line);
    return misses_by_tag(line, number);
  }
  // True only if an access would hit, and change nothing.
  bool is_newest(uint64_t address) const {
    const uint64_t line = address >> shape_.line_log2;
    if (!allows_tags()) return *list_of(set_of(line)) == line;
    const uint32_t number = first_number_for(line);
    return zones().high_bits[number] == zone_of(line) &&
           tags_of(set_of(line))[0] == tag_of(line, number);
  }

  // GCC drops a call of a function that only prefetches.
  [[gnu::always_inline]] void prefetch(uint64_t address) const {
    const uint64_t set = set_of(address >> shape_.line_log2);
    __builtin_prefetch(allows_tags() ? static_cast<void*>(tags_of(set)) : list_of(set));
  }

  // Gives the lines of a range of pages their new addresses, as the most recently used.
  void move(uint64_t from, uint64_t size, uint64_t to) const;

private:
  // The cache's memory: the zones, the sets of tags, and the lists of whole lines.
  static constexpr uint32_t most_tags = 16;
  static constexpr uint32_t zone_count = 255;
  using Tags = uint16_t[most_tags];  // 0 for an empty way
  struct alignas(64) Zones {
    uint64_t high_bits[zone_count + 1];  // by number, from 1; 0 if it is free
    bool have_run_out;                   // all are then free
  };

  uint64_t set_count() const { return uint64_t{1} << shape_.set_log2; }
  bool allows_tags() const {
    return shape_.ways <= most_tags &&
           set_count() * most_tags <= recording::most_last_level_lines / 2;
  }
  bool has_tags() const { return allows_tags() && !zones().have_run_out; }
  Zones& zones() const { return thread_.at<Zones>(thread_area::ll); }
  Tags& tags_of(uint64_t set) const { return reinterpret_cast<Tags*>(&zones() + 1)[set]; }
  uint64_t* list_of(uint64_t set) const {
    void* lists = allows_tags() ? static_cast<void*>(tags_of(set_count())) : &zones();
    return static_cast<uint64_t*>(lists) + set * shape_.ways;
  }

  uint64_t set_of(uint64_t line) const { return line & (set_count() - 1); }
  uint64_t zone_of(uint64_t line) const { return (line >> shape_.set_log2 >> 8) + 1; }
  uint32_t first_number_for(uint64_t line) const {
    return static_cast<uint32_t>(zone_of(line)) % zone_count + 1;
  }
  uint16_t tag_of(uint64_t line, uint32_t number) const {
    return number << 8 | static_cast<uint8_t>(line >> shape_.set_log2);
  }
  // A set's line of this age, or 0.
  uint64_t line_at(uint64_t set, uint32_t age) const;
  void empty(uint64_t set) const;
  void give_up_tags() const;

  // For a line whose zone does not have its first number.
  [[gnu::noinline]] static bool misses_in_other_zone(Thread& thread, const LastLevelShape& shape,
                                                     uint64_t line);
  bool misses_in_other_zone(uint64_t line) const {
    return misses_in_other_zone(thread_, shape_, line);
  }

  bool misses_in_list(uint64_t line) const {
    uint64_t* way = list_of(set_of(line));
    uint64_t displaced = line;
    for (const uint64_t* end = way + shape_.ways; way != end; ++way) {
      std::swap(displaced, *way);
      if (displaced == line) return false;
    }
    return true;
  }

  // Without a branch, since a search would mispredict on nearly every hit. The vector registers are
  // the program's, and plain SSE keeps their upper parts.
  bool misses_by_tag(uint64_t line, uint32_t number) const {
    // Each window of 16 masks the ways up to one: those that move back to make room at the front.
    static constexpr int16_t masks[2 * most_tags] = {-1, -1, -1, -1, -1, -1, -1, -1,
                                                     -1, -1, -1, -1, -1, -1, -1, -1};
    Tags& tags = tags_of(set_of(line));
    const uint32_t tag = tag_of(line, number);
    uint32_t matches = 0;
    uint64_t way = uint64_t{1} << (shape_.ways - 1);
    asm("movdqa %%xmm0, (%[spill]); movdqa %%xmm1, 16(%[spill])\n"
        "movd %[tag], %%xmm0; pshuflw $0, %%xmm0, %%xmm0\n"
        "pshufd $0, %%xmm0, %%xmm1; pcmpeqw (%[set]), %%xmm1\n"
        "pshufd $0, %%xmm0, %%xmm0; pcmpeqw 16(%[set]), %%xmm0\n"
        "packsswb %%xmm0, %%xmm1; pmovmskb %%xmm1, %[matches]\n"
        "or %[matches], %k[way]; rep bsf %k[way], %k[way]; neg %[way]\n"
        "movdqu 14(%[set]), %%xmm0; pxor 16(%[set]), %%xmm0\n"
        "movdqu 46(%[masks], %[way], 2), %%xmm1; pand %%xmm1, %%xmm0\n"
        "pxor 16(%[set]), %%xmm0; movdqa %%xmm0, 16(%[set])\n"
        "movdqa (%[set]), %%xmm0; pslldq $2, %%xmm0\n"
        "pinsrw $0, %[tag], %%xmm0; pxor (%[set]), %%xmm0\n"
        "movdqu 30(%[masks], %[way], 2), %%xmm1; pand %%xmm1, %%xmm0\n"
        "pxor (%[set]), %%xmm0; movdqa %%xmm0, (%[set])\n"
        "movdqa (%[spill]), %%xmm0; movdqa 16(%[spill]), %%xmm1"
        : [matches] "=&r"(matches), [way] "+&r"(way), "+m"(tags)
        : [tag] "r"(tag), [set] "r"(tags), [masks] "r"(masks), [spill] "r"(thread_.spilled_vectors),
          "m"(masks)
        : "cc");
    return matches == 0;
  }

  Thread& thread_;
  const LastLevelShape& shape_;
};

}  // namespace tally::engine
