#pragma once

#include <algorithm>
#include <string_view>

#include "base/text.h"

namespace tally {

// Whether a function is named as xmalloc is, and so says nothing about the blocks that it returns.
inline bool is_named_like_malloc(std::string_view name) {
  constexpr std::string_view ends[] = {"malloc", "calloc", "realloc",
                                       "zalloc", "strdup", "strndup"};
  const std::string plain = snake_case(name);
  return std::ranges::any_of(ends, [&](auto end) { return plain.ends_with(end); });
}

}  // namespace tally
