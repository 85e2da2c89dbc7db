#pragma once

// Which object each address belongs to. Reading takes no lock.
//
// It is a tree with a level for gigabytes, one for 2 MiB and one for pages. An entry that one
// object covers goes no deeper. A page of several has four bytes for each 16 of its own, or for
// fewer if its objects need that.

#include "engine/data/spin_lock.h"
#include "recording/data_layout.h"

namespace tally::engine {

// An object and its start, such that adding an address gives that address's key.
using Owner = uint64_t;
// In place of an owner, these make keys that no site expects.
constexpr Owner unknown_owner = uint64_t{1} << 62;
constexpr Owner several_owners = uint64_t{1} << 61;

constexpr Owner make_owner(uint32_t object, uint64_t start) {
  return (uint64_t{object} << recording::data::offset_bits) - start;
}
constexpr uint32_t object_of_key(uint64_t key) { return key >> recording::data::offset_bits; }
constexpr uint64_t offset_of_key(uint64_t key) {
  return key & (recording::data::largest_object - 1);
}

uint64_t key_of(uint64_t address);

// For each 16 bytes of a cache line.
constexpr int granule_log2 = 4;
using LineOwners = Owner[recording::data::line_size >> granule_log2];

// All that follows needs this lock.
extern SpinLock owners_lock;

void start_owners();
void give_range(uint64_t start, uint64_t end, uint32_t object);
// The same, but it may also take the bytes after it that no block could start in.
void give_block(uint64_t start, uint64_t size, uint32_t object);
// Returns the object that starts here, if one does, to what it lay in. The result is its end.
uint64_t take_block(uint64_t start);

}  // namespace tally::engine
