#pragma once

// The sparse memory files that tally shares with the processes that it measures.

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "base/file.h"

namespace tally {

// Unmaps itself.
template <typename T>
using Mapped = std::shared_ptr<T>;

// A hard limit on file sizes does not care that it is sparse, and makes it smaller.
Descriptor create_sparse_memory(const char* name, uint64_t size);
uint64_t size_of_memory(const Descriptor& file);
Mapped<void> map_memory(const Descriptor& file, uint64_t offset, size_t size);
void free_memory(const Descriptor& file, uint64_t offset, uint64_t size);
// The one of this name that the process holds, or else its nearest ancestor; none if there is none.
Descriptor open_memory_of_ancestor(pid_t process, std::string_view name);

void futex_wait(const void* word, uint32_t expected, int milliseconds);
void futex_wake(const void* word);

template <size_t capacity>
void copy_into(char (&to)[capacity], std::string_view text) {
  to[text.copy(to, capacity - 1)] = '\0';
}

// As far as it may be raised, which for root is beyond the hard limit. Returns what it was.
rlimit raise_limit(int resource);
rlim_t limit_on(int resource);

}  // namespace tally
