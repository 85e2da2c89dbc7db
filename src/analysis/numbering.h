#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <utility>

namespace tally {

inline uint64_t pair_key(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

// Numbers keys from zero, in the order in which they are first seen.
class Numbering {
public:
  // Also says whether the key is new.
  std::pair<uint32_t, bool> number(uint64_t key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, size());
    return {entry->second, is_new};
  }
  std::optional<uint32_t> find(uint64_t key) const {
    const auto entry = numbers_.find(key);
    return entry != numbers_.end() ? std::optional(entry->second) : std::nullopt;
  }
  uint32_t size() const { return static_cast<uint32_t>(numbers_.size()); }

private:
  // The table uses the low bits of a hash, so they must depend on both halves of the key.
  struct Mix {
    size_t operator()(uint64_t key) const {
      key = (key ^ key >> 29) * 0x9e3779b97f4a7c15;
      return key ^ key >> 32;
    }
  };
  tsl::robin_map<uint64_t, uint32_t, Mix> numbers_;
};

}  // namespace tally
