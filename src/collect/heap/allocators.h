#pragma once

// Which functions allocate and free, and how they take their arguments.

#include <map>
#include <span>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "recording/heap/session.h"
#include "symbols/elf_file.h"

namespace tally {

// One of a pool's own functions, as the user named it.
struct PoolFunction {
  std::string glob;
  heap::Hook hook;
};

// Reads "GLOB", "GLOB:2", "GLOB:2x3" or "GLOB=48" for `allocate`, "GLOB" or "GLOB:2" for `release`,
// and "GLOB" or "GLOB:2,3" for `reallocate`. Throws, naming the option, for anything else.
PoolFunction parse_pool_function(std::string_view option, const std::string& text,
                                 heap::HookKind kind);

struct Allocator {
  heap::Hook hook;
  std::string name;
  bool is_shim = false;  // as a rule it only passes the call on to another
};

// Those of the C library, of C++ and Rust, of jemalloc, tcmalloc and mimalloc, and of the pools,
// by their entries. A pool function that is found is taken out of `unmatched`.
std::map<uint64_t, Allocator> find_allocators(const ElfFile& file,
                                              std::span<const ElfSymbol> symbols,
                                              const std::vector<PoolFunction>& pools,
                                              std::vector<std::string>& unmatched);

// Whether a function, by its short name, only passes its caller's request on to an allocator.
bool is_allocator_wrapper(std::string_view name);

}  // namespace tally
