#pragma once

// The live blocks, by address.

#include "recording/heap/books.h"
#include "runtime/heap/tables.h"

namespace tally::heap {

struct Block {
  // A pool's first block may start where its own memory does. It then has this bit in its key.
  static constexpr uint64_t inner = uint64_t{1} << 63;

  uint64_t key;
  uint64_t size : 47;
  uint64_t is_pool : 1;
  uint64_t thread : 16;  // Thread::number
  uint64_t birth;
  Ref site;
  uint32_t next;
};

// Blocks are known by an index, of which 0 is none. Neighbours in memory are neighbours here, so
// that the table is as kind to the caches as the program is.
class BlockTable {
public:
  Block& operator[](uint32_t index) const { return blocks_[index]; }

  // The link that leads to the block, or else the one that ends its chain.
  uint32_t& link_to(uint64_t key) {
    uint32_t* link = mask_ != 0 ? &heads_[bucket_of(key)] : &no_link_;
    while (*link != 0 && blocks_[*link].key != key) link = &blocks_[*link].next;
    return *link;
  }

  // Takes a block out of its chain. It must then be linked again, or discarded.
  uint32_t unlink(uint32_t& link) {
    const uint32_t index = link;
    if (index != 0) link = blocks_[index].next;
    return index;
  }

  void link(uint32_t index) {
    uint32_t& head = heads_[bucket_of(blocks_[index].key)];
    blocks_[index].next = head;
    head = index;
  }

  void discard(uint32_t index) {
    blocks_[index].next = first_free_;
    first_free_ = index;
  }

  // A block that is yet to be linked, or none.
  uint32_t make() {
    if (const uint32_t index = first_free_) {
      first_free_ = blocks_[index].next;
      return index;
    }
    if (made_ >= mask_) widen();
    return mask_ != 0 && made_ < UINT32_MAX && blocks_.reserve(size_t{made_} + 2) ? ++made_ : 0;
  }

  size_t bytes() const { return heads_.bytes() + made_ * sizeof(Block); }
  void advise(int advice) const {
    heads_.advise(advice);
    blocks_.advise(advice);
  }

private:
  size_t bucket_of(uint64_t key) const {
    return ((key >> 4) + ((key >> 14) * golden_ratio >> 32)) & mask_;
  }

  [[gnu::noinline]] void widen() {
    const SignalsHeld held;
    const size_t mask = std::max<size_t>(4 * mask_ + 3, 1023);
    Pages<uint32_t, AtFork::left_behind> old;
    if (!old.reserve(mask + 1)) return;
    old.advise(MADV_POPULATE_WRITE);
    std::swap(old, heads_);
    mask_ = mask;
    for (size_t bucket = 0; bucket < old.capacity(); ++bucket) {
      while (const uint32_t index = unlink(old[bucket])) link(index);
    }
    old.release();
  }

  Pages<uint32_t, AtFork::left_behind> heads_;
  Pages<Block, AtFork::left_behind> blocks_;
  size_t mask_ = 0;
  uint32_t made_ = 0;
  uint32_t first_free_ = 0;
  uint32_t no_link_ = 0;
};

}  // namespace tally::heap
