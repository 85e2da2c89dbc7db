#pragma once

// What -ql puts in a program, and the .cnt file that the program writes. See docs/formats.md.

#include <cstddef>
#include <cstdint>

namespace tally::cnt {

// The linker joins the units' sections of these names.
inline constexpr char tables_section[] = "tally_lines";
inline constexpr char counters_section[] = "tally_counters";

inline constexpr char magic[8] = {'t', 'a', 'l', 'l', 'y', 'c', 'n', 't'};
inline constexpr uint32_t version = 1;

// Opens the table of one translation unit, which says what line each counter stands for.
struct UnitHeader {
  uint32_t size;  // of the table with this header; a multiple of 8
  uint32_t counters;
  uint64_t layout;          // a hash of what the counters stand for
  int64_t counters_offset;  // in the program: from this header to the unit's counters
};

// Followed by the program's path, the units' tables and the units' counters.
struct FileHeader {
  char magic[8];
  uint32_t version;
  uint32_t path_size;  // padded with NULs to a multiple of 8
  uint64_t checksum;   // of all that follows it
  uint64_t tables_size;
  uint64_t counters;
  uint64_t program_time;  // of its last modification, in nanoseconds since the epoch
  uint64_t writer;        // tells the process that wrote the file from all others
};
inline constexpr size_t checksummed_from = offsetof(FileHeader, checksum) + sizeof(uint64_t);

constexpr size_t padded(size_t size) { return (size + 7) & ~size_t{7}; }

// FNV-1a over 64-bit words, with the high half folded down at each step.
inline uint64_t checksum(const char* bytes, size_t size) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t at = 0; at + 8 <= size; at += 8) {
    uint64_t word = 0;
    __builtin_memcpy(&word, bytes + at, sizeof word);
    hash = (hash ^ word) * 0x100000001b3;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace tally::cnt
