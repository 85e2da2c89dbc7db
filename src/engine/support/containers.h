#pragma once

// Containers that take their memory from the kernel, since the engine has no heap.

#include <sys/mman.h>

#include <utility>

#include "engine/support/archive.h"

namespace tally::engine {

// An array that grows in place, so that a reader needs no lock for the elements that it knows of.
template <typename T, size_t capacity>
class StableArray {
public:
  // The first of `count` new elements, whose contents are unspecified.
  T* extend(size_t count = 1) {
    if (size_ + count > mapped_count_) grow(size_ + count);
    return elements_ + std::exchange(size_, size_ + count);
  }
  T& add(const T& element) { return *extend() = element; }
  void resize_down(size_t size) { size_ = size; }

  bool has_room(size_t count) const { return size_ + count <= capacity; }
  uint32_t size() const { return static_cast<uint32_t>(size_); }
  T& operator[](size_t index) const { return elements_[index]; }
  T* begin() const { return elements_; }
  T* end() const { return elements_ + size_; }

  // What is restored is no shorter than what it replaces.
  void keep_in(Archive& archive) {
    size_t size = size_;
    archive.keep(size);
    extend(size - size_);
    archive.keep_pages(elements_, size_ * sizeof(T));
  }

private:
  [[gnu::noinline]] void grow(size_t count) {
    if (count > capacity) die("a table of the engine is full");
    if (addresses_are_scarce) return map_more(count);
    // Small runs stay in small pages; large ones save most of their page faults.
    constexpr size_t bytes = align_up(capacity * sizeof(T), huge_page_size);
    uint8_t* memory = reserve(huge_page_size + bytes);
    system_call(SYS_madvise, memory + huge_page_size, bytes, MADV_HUGEPAGE);
    elements_ = reinterpret_cast<T*>(memory + huge_page_size - step);
    mapped_count_ = capacity;
  }

  void map_more(size_t count) {
    if (elements_ == nullptr)
      elements_ = reinterpret_cast<T*>(set_addresses_aside(capacity * sizeof(T)));
    const size_t old_size = align_up(mapped_count_ * sizeof(T), step);
    const size_t size = align_up(count * sizeof(T), step);
    if (!map_part(pointer(address_of(elements_) + old_size), size - old_size))
      die_for_want_of_addresses();
    mapped_count_ = std::min(capacity, size / sizeof(T));
  }

  static constexpr size_t step = 256 << 10;

  T* elements_ = nullptr;
  size_t mapped_count_ = 0;
  size_t size_ = 0;
};

struct KeyPair {
  uint64_t first = 0;
  uint64_t second = 0;
  bool operator==(const KeyPair&) const = default;
};

constexpr uint64_t hash_of(uint64_t key) { return key * 0x9e37'79b9'7f4a'7c15; }
constexpr uint64_t hash_of(KeyPair key) { return hash_of(hash_of(key.first) + key.second); }

// Open addressing with linear probing. The zero key is not allowed, and a missing key reads as the
// zero value.
template <typename Key, typename Value>
class HashMap {
public:
  Value find(Key key) const {
    return entries_ == nullptr ? Value{} : entries_[place_of(key)].value;
  }

  // The reference lasts until the next insertion or erasure.
  Value& operator[](Key key) {
    if (entries_ == nullptr || size_ * 2 >= capacity()) grow();
    Entry& entry = entries_[place_of(key)];
    if (entry.key == Key{}) ++size_;
    entry.key = key;
    return entry.value;
  }

  void erase(Key key) {
    if (entries_ == nullptr) return;
    size_t hole = place_of(key);
    if (entries_[hole].key == Key{}) return;
    const size_t mask = capacity() - 1;
    for (size_t next = (hole + 1) & mask; entries_[next].key != Key{}; next = (next + 1) & mask) {
      const bool may_move = ((next - home_of(entries_[next].key)) & mask) >= ((next - hole) & mask);
      if (may_move) entries_[std::exchange(hole, next)] = entries_[next];
    }
    entries_[hole] = {};
    --size_;
  }

  void clear() {
    if (entries_ != nullptr) release(entries_, capacity() * sizeof(Entry));
    *this = {};
  }

  void keep_in(Archive& archive) {
    if (archive.restores()) clear();
    archive.keep(size_, bits_);
    if (size_ == 0 && archive.restores()) *this = {};
    if (size_ == 0) return;
    if (archive.restores())
      entries_ = reinterpret_cast<Entry*>(reserve(capacity() * sizeof(Entry)));
    archive.keep_pages(entries_, capacity() * sizeof(Entry));
  }

private:
  struct Entry {
    Key key;
    Value value;
  };

  size_t capacity() const { return size_t{1} << bits_; }
  size_t home_of(Key key) const { return hash_of(key) >> (64 - bits_); }
  size_t place_of(Key key) const {
    size_t place = home_of(key);
    while (entries_[place].key != key && entries_[place].key != Key{}) {
      place = (place + 1) & (capacity() - 1);
    }
    return place;
  }

  void grow() {
    HashMap old = *this;
    bits_ += 2;
    entries_ = reinterpret_cast<Entry*>(reserve(capacity() * sizeof(Entry)));
    system_call(SYS_madvise, entries_, capacity() * sizeof(Entry), MADV_HUGEPAGE);
    for (size_t i = 0; old.entries_ != nullptr && i < old.capacity(); ++i) {
      const Entry& entry = old.entries_[i];
      if (entry.key != Key{}) entries_[place_of(entry.key)] = entry;
    }
    old.clear();
  }

  Entry* entries_ = nullptr;
  size_t size_ = 0;
  int bits_ = 9;
};

}  // namespace tally::engine
