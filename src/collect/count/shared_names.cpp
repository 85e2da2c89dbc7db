#include "collect/count/shared_names.h"

namespace tally {

// Each context's callees, as a list with the latest in front. Contexts have few callees, and the
// nodes of one tree come in an order that keeps this in the processor's caches.
struct SharedNames::ContextIndex {
  struct Links {
    uint32_t first_callee = none;
    uint32_t next_sibling = none;
  };
  Links root;
  std::vector<Links> links;
};

SharedNames::SharedNames() : context_index_(std::make_unique<ContextIndex>()) {}

SharedNames::~SharedNames() = default;

uint32_t SharedNames::context(uint32_t caller, Place function) {
  auto& links = context_index_->links;
  uint32_t& first = (caller == none ? context_index_->root : links[caller]).first_callee;
  for (uint32_t next = first; next != none; next = links[next].next_sibling) {
    if (contexts_[next].function == function) return next;
  }
  const auto number = static_cast<uint32_t>(contexts_.size());
  contexts_.push_back({caller, function});
  links.push_back({.next_sibling = std::exchange(first, number)});
  return number;
}

uint32_t SharedNames::region(uint32_t parent, const std::string& name) {
  const auto [entry, is_new] = region_index_.try_emplace({parent, name}, regions_.size());
  if (is_new) regions_.add({{parent}, name});
  return entry->second;
}

void SharedNames::add_code(Place start, std::string_view bytes) {
  while (!bytes.empty()) {
    CodePage& page = code_.page_of(start);
    const size_t offset = start % page.bytes.size();
    const size_t count = std::min(bytes.size(), 64 - offset % 64);
    bytes.copy(page.bytes.data() + offset, count);
    page.known[offset / 64] |= ~uint64_t{0} >> (64 - count) << offset % 64;
    bytes.remove_prefix(count);
    start += count;
  }
}

void SharedNames::for_each_code(const std::function<void(Place, std::string_view)>& visit) const {
  for (const auto& [start, page] : code_.pages()) {
    for (size_t word = 0; word < page.known.size(); ++word) {
      for (uint64_t bits = page.known[word]; bits != 0; bits &= bits + (bits & -bits)) {
        const size_t offset = word * 64 + std::countr_zero(bits);
        visit(start + offset, {page.bytes.data() + offset,
                               static_cast<size_t>(std::countr_one(bits >> offset % 64))});
      }
    }
  }
}

}  // namespace tally
