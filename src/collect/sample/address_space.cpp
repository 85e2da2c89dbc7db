#include "collect/sample/address_space.h"

namespace tally {

void AddressSpace::add(const Mapping& mapping) {
  while (true) {
    const auto next = by_end_.upper_bound(mapping.start);
    if (next == by_end_.end() || next->second.start >= mapping.end) break;
    const Mapping old = by_end_.extract(next).mapped();
    if (old.start < mapping.start) {
      by_end_[mapping.start] = {old.start, mapping.start, old.bias, old.file};
    }
    if (old.end > mapping.end) by_end_[old.end] = {mapping.end, old.end, old.bias, old.file};
  }
  by_end_[mapping.end] = mapping;
}

const AddressSpace::Mapping* AddressSpace::find(uint64_t address) const {
  const auto next = by_end_.upper_bound(address);
  return next != by_end_.end() && next->second.start <= address ? &next->second : nullptr;
}

const AddressSpace::Mapping* AddressSpace::find_below(uint64_t address) const {
  const auto next = by_end_.upper_bound(address);
  return next != by_end_.begin() ? &std::prev(next)->second : nullptr;
}

}  // namespace tally
