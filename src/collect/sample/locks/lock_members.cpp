#include "collect/sample/locks/lock_members.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/reversed.h"
#include "base/text.h"

namespace tally {
namespace {

bool is_lock_type(std::string_view name) {
  constexpr std::string_view of_c[] = {"pthread_mutex_t", "pthread_rwlock_t", "pthread_cond_t",
                                       "mtx_t", "cnd_t"};
  constexpr std::string_view endings_in_std[] = {"mutex", "condition_variable", "::Mutex",
                                                 "::RwLock", "::Condvar"};
  name = name.substr(0, name.find('<'));
  if (!name.starts_with("std::")) return std::ranges::count(of_c, name) > 0;
  return std::ranges::any_of(endings_in_std, [&](auto ending) { return name.ends_with(ending); });
}

// An array of several dimensions is one type, whose name has the bounds of each.
std::string indexes_of(const dwarf::Type& array, uint64_t element) {
  const std::string_view bounds = std::string_view(array.name)
                                      .substr(array.without_arrays().name.size(),
                                              array.name.size() - array.element->name.size());
  std::vector<uint64_t> counts;
  for (const std::string_view bound : split(bounds, ']')) {
    if (!bound.empty()) counts.push_back(parse_unsigned(bound.substr(1)).value_or(0));
  }
  std::string indexes;
  for (const uint64_t count : reversed(counts)) {
    indexes.insert(0, fmt::format("[{}]", count != 0 ? element % count : element));
    if (count != 0) element /= count;
  }
  return indexes;
}

}  // namespace

LockMember lock_member_at(const dwarf::Type& outermost, uint64_t offset) {
  LockMember found{.size = outermost.size, .rest = offset};
  for (const dwarf::Type* type = &outermost;;) {
    if (type->element != nullptr) {
      if (type->element->size == 0) return found;
      found.path += indexes_of(*type, found.rest / type->element->size);
      found.rest %= type->element->size;
      type = type->element;
      found.size = type->size;
      continue;
    }
    const dwarf::Type::Member* member = type->member_around(found.rest);
    const bool has_member = member != nullptr;
    // Rust's locks hold the data that they guard, which may have locks of its own.
    found.is_lock = is_lock_type(type->name) && !(has_member && member->name == "data");
    // Nothing says which member of a union is in use.
    if (found.is_lock || !has_member || member->name.find('|') != std::string::npos) return found;
    if (!type->name.starts_with("std::array<")) found.path += "." + member->name;
    found.rest -= member->offset;
    found.size = member->size;
    type = member->type;
  }
}

}  // namespace tally
