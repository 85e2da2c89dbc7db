#pragma once

// A simulated I1 or D1.
//
// Translated code handles hits by itself. It looks the line up in a direct-mapped table of resident
// lines, and on a match only stores a time stamp there. This class does the rest, and keeps the
// sets, whose least recently used way is the one with the lowest stamp.

#include <algorithm>
#include <bit>
#include <span>

#include "engine/data/charges.h"

namespace tally::engine {

struct Resident {
  uint64_t tag;  // the line's address, shifted by `tag_shift`
  int64_t stamp;
};

struct FirstLevelShape {
  int32_t offset;  // of the resident table, from GS
  uint32_t line_log2;
  uint32_t tag_shift;  // lets an instruction's tag fit an immediate
  uint32_t resident_mask;
  uint32_t set_mask;
  uint32_t ways;
  bool has_data_lines;  // in place of Residents

  // Enough that a new line seldom finds its entry taken.
  static constexpr uint32_t fewest_residents = data_area::lines;

  static constexpr FirstLevelShape of(const recording::CacheGeometry& geometry, int32_t offset,
                                      bool has_data_lines = false) {
    const auto sets = static_cast<uint32_t>(geometry.sets());
    return {offset,
            static_cast<uint32_t>(std::countr_zero(geometry.line_size)),
            offset == thread_area::i1 ? 16U : 0U,
            std::max(sets, fewest_residents) - 1,
            sets - 1,
            geometry.ways,
            has_data_lines};
  }
  bool operator==(const FirstLevelShape&) const = default;

  uint64_t line_size() const { return uint64_t{1} << line_log2; }
  uint32_t entry_size() const { return has_data_lines ? sizeof(DataLine) : sizeof(Resident); }
  int64_t resident_offset(uint64_t address) const {
    return offset + static_cast<int64_t>((address >> line_log2 & resident_mask) * entry_size());
  }
};

class FirstLevel {
public:
  FirstLevel(Thread& thread, const FirstLevelShape& shape) : thread_(thread), shape_(shape) {}

  // `shares_stamp` says that an earlier access of the same instruction may have had this stamp.
  bool misses(uint64_t address, uint64_t size, int64_t stamp, bool shares_stamp) const {
    const uint64_t first = align_down(address, shape_.line_size());
    bool missed = false;
    for (uint64_t line = first; line < address + size; line += shape_.line_size()) {
      if (shares_stamp && is_newest(line, stamp)) continue;
      if (shares_stamp || (line - first) >> shape_.line_log2 > shape_.set_mask) age_set(line);
      missed |= touch(line, stamp);
    }
    return missed;
  }

  // These two change nothing if they return false.
  bool try_hit(uint64_t line, int64_t stamp) const {
    if (resident(line).tag != tag(line)) return false;
    resident(line).stamp = stamp;
    return true;
  }
  // A line that was displaced is older than the one in its entry, and so leaves the cache first; a
  // free entry thus proves a miss.
  bool try_miss(uint64_t line, int64_t stamp) const {
    if (resident(line).tag != 0) return false;
    fill(oldest_way(set_of(line)), line, stamp);
    return true;
  }

  void retire_all() const {
    for (const int32_t way : std::span(all_ways(), size_t{shape_.set_mask + 1} * shape_.ways)) {
      if (entry_of(way).tag != 0) retire_line(thread_, as_data(entry_of(way)));
    }
  }

private:
  // The cache's memory: the resident table, as many spare entries as it has lines, and for
  // each way the offset of the entry that holds its line, from `empty_way`. That one's stamp stays
  // below all others.
  static constexpr int32_t megabyte = 1 << 20;
  static constexpr int32_t spare_entries = 2 * megabyte;
  static constexpr int32_t empty_way = megabyte;
  static constexpr int32_t way_offsets = empty_way + sizeof(DataLine);

  static DataLine& as_data(Resident& entry) { return reinterpret_cast<DataLine&>(entry); }
  static void move_use(Resident& from, Resident& to) {
    as_data(to).used = as_data(from).used;
    as_data(to).tally = as_data(from).tally;
  }

  Resident& resident(uint64_t line) const {
    return thread_.at<Resident>(shape_.resident_offset(line));
  }
  Resident& entry_of(int32_t way) const {
    return thread_.at<Resident>(int64_t{shape_.offset} + empty_way + way);
  }
  int32_t way_for(const Resident& entry) const {
    return static_cast<int32_t>(address_of(&entry) - address_of(&entry_of(0)));
  }
  int32_t* all_ways() const { return &thread_.at<int32_t>(shape_.offset + way_offsets); }
  std::span<int32_t> set_of(uint64_t line) const {
    return {all_ways() + (line >> shape_.line_log2 & shape_.set_mask) * shape_.ways, shape_.ways};
  }

  // Any later access to its set would have aged it.
  bool is_newest(uint64_t line, int64_t stamp) const {
    const Resident& entry = resident(line);
    return entry.tag == tag(line) && entry.stamp == stamp;
  }

  void age_set(uint64_t line) const {
    for (const int32_t way : set_of(line)) --entry_of(way).stamp;
  }

  // The usual number. A tree of comparisons has half the latency of a chain, and with each way's
  // number below its stamp needs only one move for each.
  int32_t* oldest_of_eight(int32_t* set) const {
    static_assert(recording::totals_origin <= INT64_MAX / 8 / 2 + 1);
    const auto key = [&](int way) { return entry_of(set[way]).stamp * 8 + way; };
    const auto lower = [](int64_t first, int64_t second) {
      asm("cmp %1, %0; cmovg %1, %0" : "+r"(first) : "r"(second) : "cc");
      return first;
    };
    const auto pair = [&](int way) { return lower(key(way), key(way + 1)); };
    return set + (lower(lower(pair(0), pair(2)), lower(pair(4), pair(6))) & 7);
  }

  // Without a branch, since the outcome is as good as random.
  int32_t* oldest_way(std::span<int32_t> set) const {
    if (set.size() == 8) return oldest_of_eight(set.data());
    int32_t* oldest = set.data();
    int64_t lowest = INT64_MAX;
#pragma GCC unroll 8
    for (int32_t& way : set) {
      asm("cmp %2, %0; cmovg %2, %0; cmovg %3, %1"
          : "+&r"(lowest), "+&r"(oldest)
          : "m"(entry_of(way).stamp), "r"(&way)
          : "cc");
    }
    return oldest;
  }

  // Moves the entry's line to a spare entry. Returns the way of `line`, if that is in one.
  int32_t* displace(Resident& entry, uint64_t line) const {
    int32_t* found = nullptr;
    for (int32_t& way : set_of(line)) {
      Resident& spare = thread_.at<Resident>(shape_.offset + spare_entries +
                                             (&way - all_ways()) * shape_.entry_size());
      if (way == way_for(entry)) {
        // The bits that a tag leaves out are the same for all the lines of an entry.
        spare = {entry.tag << shape_.tag_shift | (line & ((uint64_t{1} << shape_.tag_shift) - 1)),
                 entry.stamp};
        if (shape_.has_data_lines && has_threads) give_up_line(thread_, as_data(entry));
        if (shape_.has_data_lines) move_use(entry, spare);
        way = way_for(spare);
      } else if (way == way_for(spare) && spare.tag == line) {
        found = &way;
      }
    }
    return found;
  }

  bool touch(uint64_t line, int64_t stamp) const {
    if (try_hit(line, stamp)) return false;
    Resident& entry = resident(line);
    int32_t* present = entry.tag != 0 ? displace(entry, line) : nullptr;
    fill(present != nullptr ? present : oldest_way(set_of(line)), line, stamp, present != nullptr);
    return present == nullptr;
  }

  uint64_t tag(uint64_t line) const { return line >> shape_.tag_shift; }

  void fill(int32_t* way, uint64_t line, int64_t stamp, bool comes_back = false) const {
    Resident& old = entry_of(*way);
    Resident& entry = resident(line);
    if (shape_.has_data_lines) {
      if (!comes_back && old.tag != 0) retire_line(thread_, as_data(old));
      as_data(entry).used = as_data(entry).tally = 0;
      as_data(entry).forget_owners();
      if (comes_back) move_use(old, entry);
    }
    old.tag = 0;
    entry = {tag(line), stamp};
    *way = way_for(entry);
  }

  Thread& thread_;
  const FirstLevelShape& shape_;
};

}  // namespace tally::engine
