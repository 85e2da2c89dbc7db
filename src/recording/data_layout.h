#pragma once

// What tally and the engine share for charging accesses to data. tally numbers the objects and
// says how each divides into parts; the engine tallies accesses by instruction, object and part.

#include "recording/thread_slab.h"

namespace tally::recording::data {

constexpr uint32_t line_size = 64;
// In D1. Each takes four times the room that it takes without --data.
constexpr uint64_t most_lines = 1 << 14;
constexpr uint64_t most_sets = 1 << 13;

constexpr int offset_bits = 40;
constexpr uint64_t largest_object = uint64_t{1} << offset_bits;
constexpr uint32_t most_objects = 1 << 20;
constexpr uint32_t other = 0;
constexpr uint32_t stacks = 1;

// These follow the parts of a FileTable.
struct Variable {
  uint64_t address;  // if it is thread-local, from the thread pointer
  uint64_t size;
  uint32_t object;
  bool is_thread_local;
};

inline const Variable* variables_of(const FileTable& table) {
  return reinterpret_cast<const Variable*>(table.parts() + table.part_count);
}

// A member, or a hole, which ends where the next begins. If it has parts of its own, it is a row
// of elements that each have those.
struct Part {
  uint64_t start;
  uint64_t element_size;
  uint32_t first_part;
  uint32_t part_count;
};

enum class Form : uint8_t {
  unknown,  // until tally is asked
  whole,
  strided,  // it has no type, so the engine finds out how far apart its accesses are
  typed,
};

struct Object {
  std::atomic<Form> form;
  bool is_block;
  uint32_t part;  // that is all of it, if it is typed
  uint64_t largest_block;
};

// An extent that all processes read.
struct Catalogue {
  static constexpr uint32_t most_parts = 1 << 19;

  std::atomic<ExtentKind> kind;
  Object objects[most_objects];
  Part parts[most_parts];  // the first stands for none
};

// The mailbox of Request::name_blocks has the arcs in its text, the innermost first.
constexpr size_t most_allocating_calls = 12;

// The objects for the blocks of one chain of calls.
struct BlockObjects {
  uint32_t fitting;  // for blocks whose size suits their type
  uint32_t others;
  uint32_t element_size;  // 0 if any size suits
  bool is_single;         // only that very size does
  bool is_known;
};

// The slots of one access of one instruction. It counts in line for as long as its accesses stay
// within one part of one object, which they do if, for a key of the object and the offset,
//     key - origin < span  and  (key - origin) * factor <= bound.
// The product is the offset's place within an element, as a fraction of 2^64.
struct Site {
  uint64_t false_sharing;
  uint64_t true_sharing;
  uint64_t origin, span, factor, bound;
  uint64_t count;  // that its tally does not yet have
  uint64_t tally;  // a slot, or 0
};

// The accesses of one site to one part of an object.
struct Tally {
  Slot site;
  Slot next;  // with the same hash
  uint32_t object : 20;
  uint32_t is_write : 1;
  uint32_t is_listed : 1;  // in the hash table
  uint32_t part;
  // In a strided object, each offset was a multiple of `stride` away from the first.
  uint64_t first_offset : offset_bits;
  uint64_t stride : 64 - offset_bits;
  uint64_t count;
  uint64_t first_level_misses;
  uint64_t last_level_misses;
  // Of the lines that it fetched and that have left D1 again.
  uint64_t lines;
  uint64_t used_bytes;
};

// The write with which a thread took a line.
struct Writer {
  Slot site;
  uint32_t tid;
  uint32_t object;
  uint32_t part;
  uint64_t offset;  // of the latest such write
};

// How often the accesses of a tally had to take a line back from a writer.
struct Transfer {
  Slot tally;
  Slot next;
  Writer writer;
  uint64_t offset;
  uint64_t modifies;
  uint64_t false_sharing;
  uint64_t true_sharing;
};

// No row straddles a page.
static_assert(sizeof(Tally) == 64 && sizeof(Transfer) == 64);

}  // namespace tally::recording::data
