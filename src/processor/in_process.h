#pragma once

// What tally's code in the user's process needs of the processor: entering the kernel, the clock,
// the thread's header and a jump. All of it is inline.

#include "processor/processor.h"

#if defined(__x86_64__)
#include "processor/x86_64/in_process.h"  // IWYU pragma: export
#elif defined(__aarch64__)
#include "processor/aarch64/in_process.h"  // IWYU pragma: export
#endif

namespace tally::processor {

inline uint64_t register_in(const ucontext_t& context, unsigned number) {
  return *reinterpret_cast<const uint64_t*>(reinterpret_cast<const char*>(&context) +
                                            offset_in_signal_context(number));
}

}  // namespace tally::processor
