// What libFuzzer calls. The variable FUZZ_TARGET names the target.

#include <cstdint>
#include <cstdlib>

#include "targets.h"

// Keeping a stack for each allocation, and much freed memory, would take most of the time.
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=0:quarantine_size_mb=8:allocator_release_to_os_interval_ms=-1";
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("FUZZ_TARGET");
  static const auto target = tally::fuzz::find_target(name != nullptr ? name : "$FUZZ_TARGET");
  tally::fuzz::run(target, {reinterpret_cast<const char*>(data), size});
  return 0;
}
