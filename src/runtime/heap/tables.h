#pragma once

// Containers in memory of the recorder's own. All zeros is empty. When memory runs out they stay
// as they are, and say so.

#include <span>

#include "freestanding/system.h"

namespace tally::heap {

using namespace freestanding;

enum class AtFork : uint8_t { copied, left_behind };

// New items are zero.
template <typename Item, AtFork at_fork>
class Pages {
public:
  Item& operator[](size_t index) const { return items_[index]; }
  size_t capacity() const { return bytes_ / sizeof(Item); }
  size_t bytes() const { return bytes_; }

  // The items may move.
  bool reserve(size_t count) { return count * sizeof(Item) <= bytes_ || grow(count); }

  void release() {
    if (items_ != nullptr) system_call(SYS_munmap, items_, bytes_);
    *this = {};
  }
  void advise(int advice) const { system_call(SYS_madvise, items_, bytes_, advice); }

private:
  [[gnu::noinline]] bool grow(size_t count) {
    const SignalsHeld held;  // a handler might never return
    const size_t least = align_up(count * sizeof(Item), page_size);
    return resize(std::max(least, align_up(bytes_ + bytes_ / 2, page_size))) || resize(least);
  }

  bool resize(size_t bytes) {
    if (items_ == nullptr) {
      items_ = reinterpret_cast<Item*>(map_pages(bytes));
      if (items_ == nullptr) return false;
      if (at_fork == AtFork::left_behind) system_call(SYS_madvise, items_, bytes, MADV_DONTFORK);
    } else {
      const int64_t address = system_call(SYS_mremap, items_, bytes_, bytes, MREMAP_MAYMOVE);
      if (is_error(address)) return false;
      items_ = pointer<Item>(address);
    }
    bytes_ = bytes;
    return true;
  }

  Item* items_ = nullptr;
  size_t bytes_ = 0;
};

template <typename Item, AtFork at_fork>
class List {
public:
  Item& operator[](size_t index) const { return pages_[index]; }
  size_t size() const { return size_; }
  std::span<Item> items() const { return {size_ == 0 ? nullptr : &pages_[0], size_}; }

  bool reserve(size_t count) { return pages_.reserve(count); }
  // These two need the room to be reserved.
  Item& add(const Item& item) { return pages_[size_++] = item; }
  void set_size(size_t size) { size_ = size; }

private:
  Pages<Item, at_fork> pages_;
  size_t size_ = 0;
};

constexpr uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;

// An Entry has hash(), has_key_of() and is_used().
template <typename Entry, AtFork at_fork>
class FlatSet {
public:
  const Entry* find(const Entry& wanted) const {
    if (mask_ == 0) return nullptr;
    const Entry& entry = slot_for(wanted);
    return entry.is_used() ? &entry : nullptr;
  }

  // Its key must be new.
  bool add(const Entry& entry) {
    if (2 * count_ >= mask_ && !grow() && count_ >= mask_ - mask_ / 8) return false;
    slot_for(entry) = entry;
    ++count_;
    return true;
  }

  void clear() {
    slots_.release();
    *this = {};
  }
  size_t bytes() const { return slots_.bytes(); }

private:
  Entry& slot_for(const Entry& wanted) const {
    for (size_t index = wanted.hash() * golden_ratio >> 32;; ++index) {
      Entry& entry = slots_[index & mask_];
      if (entry.has_key_of(wanted) || !entry.is_used()) return entry;
    }
  }

  [[gnu::noinline]] bool grow() {
    const SignalsHeld held;
    FlatSet larger;
    larger.mask_ = std::max<size_t>(2 * mask_ + 1, 127);
    if (!larger.slots_.reserve(larger.mask_ + 1)) return false;
    larger.slots_.advise(MADV_HUGEPAGE);
    larger.slots_.advise(MADV_POPULATE_WRITE);
    for (size_t index = 0; mask_ != 0 && index <= mask_; ++index) {
      if (slots_[index].is_used()) larger.slot_for(slots_[index]) = slots_[index];
    }
    larger.count_ = count_;
    slots_.release();
    *this = larger;
    return true;
  }

  Pages<Entry, at_fork> slots_;
  size_t mask_ = 0;
  size_t count_ = 0;
};

}  // namespace tally::heap
