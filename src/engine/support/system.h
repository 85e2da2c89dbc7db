#pragma once

// The engine's memory and lock, and how it gives up.

#include <atomic>
#include <initializer_list>

#include "freestanding/file.h"

namespace tally::engine {

using namespace freestanding;

// Prints one line on stderr and ends the process with status 125.
[[noreturn]] void die(const char* what, const char* detail = "");

// Where the engine's next mapping of this size should go: far from the program's own, so that
// those stay within reach of the code cache.
uint64_t next_engine_address(size_t size);
// Zeroed memory that costs nothing until it is touched. Null if there is no address space left.
uint8_t* try_reserve(size_t size);
uint8_t* reserve(size_t size);
void release(void* memory, size_t size);

// How much address space the engine has, which the program's limits should not count.
struct Footprint {
  std::atomic<uint64_t> mapped;
  std::atomic<uint64_t> shared;  // part of that
  void (*changed)();

  void add(int64_t mapped_bytes, int64_t shared_bytes = 0) {
    mapped += mapped_bytes;
    shared += shared_bytes;
    if (changed != nullptr) changed();
  }
};
extern Footprint footprint;

// Guards everything that the threads of a process share. Signal handlers never take it.
class EngineLock {
public:
  EngineLock();
  EngineLock(const EngineLock&) = delete;
  EngineLock& operator=(const EngineLock&) = delete;
  ~EngineLock();
};

}  // namespace tally::engine
