#pragma once

// The engine's memory and lock, and how it gives up.

#include <atomic>
#include <initializer_list>

#include "freestanding/file.h"

// The linker defines these.
extern "C" [[gnu::visibility("hidden")]] const uint8_t engine_start[] asm("__ehdr_start");
extern "C" [[gnu::visibility("hidden")]] const uint8_t engine_end[] asm("_end");

namespace tally::engine {

using namespace freestanding;

constexpr uint64_t huge_page_size = 2 << 20;

// Prints one line on stderr and ends the process with status 125.
[[noreturn]] void die(const char* what, const char* detail = "");
[[noreturn]] void die_for_want_of_addresses();

// Where the engine's next mapping of this size should go: far from the program's own, so that
// those stay within reach of the code cache.
uint64_t next_engine_address(size_t size);
// Whether it is among those addresses, or in the engine's own file.
bool is_engine_address(uint64_t address);
// Zeroed memory that costs nothing until it is touched. Null if there is no address space left.
uint8_t* try_reserve(size_t size);
uint8_t* reserve(size_t size);
void release(void* memory, size_t size);
// Frees the rest of the huge page in which the used part of an area ends.
void shed_pages_after(const void* end);

// Under a hard limit, even addresses that are never touched are scarce. Then a large area is not
// reserved: it gets addresses that nothing else will use, and only its needed parts are mapped.
extern bool addresses_are_scarce;
uint8_t* set_addresses_aside(size_t size);
bool map_part(void* start, size_t size);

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
