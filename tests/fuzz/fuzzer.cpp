// What libFuzzer calls. The variable FUZZ_TARGET names the target.

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>

#include "targets.h"

// Keeping a stack for each allocation, and much freed memory, would take most of the time.
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=0:quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1";
}

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// An ELF file is full of offsets, so most changes to one must leave the rest of it in place.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (size < SELFMAG || std::memcmp(data, ELFMAG, SELFMAG) != 0 || seed % 32 == 0) {
    return LLVMFuzzerMutate(data, size, room);
  }
  const size_t start = std::minstd_rand(seed)() % size;
  const size_t length = std::min<size_t>(32, size - start);
  LLVMFuzzerMutate(data + start, length, length);
  return size;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("FUZZ_TARGET");
  static const auto target = tally::fuzz::find_target(name != nullptr ? name : "$FUZZ_TARGET");
  tally::fuzz::run(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
