#pragma once

// The processor that tally is built for. Each header here is an interface, which the processor's
// own folder implements. This one is all inline, so code in the user's process may use it.

#include <array>
#include <cstdint>
#include <optional>

#include "processor/machine.h"

namespace tally::processor {

constexpr int32_t return_address_offset = -8;  // from the end of a frame, if it is the last word

// Where a frame ends, and so where its caller's stack pointer is: at a register plus `size`.
struct FrameShape {
  // A runtime such as Go's calls some functions on another stack, and does not always come back.
  enum class Caller : uint8_t { on_same_stack, on_other_stack, none };

  uint8_t base = 0;
  int32_t size = 0;
  std::optional<int32_t> saved_frame_pointer;  // from that end; none if it is still in its register
  Caller caller = Caller::on_same_stack;
  std::optional<int32_t> saved_return_address = return_address_offset;  // likewise
  bool operator==(const FrameShape&) const = default;
};

}  // namespace tally::processor

#if defined(__x86_64__)
#include "processor/x86_64/processor.h"  // IWYU pragma: export
#elif defined(__aarch64__)
#include "processor/aarch64/processor.h"  // IWYU pragma: export
#else
#error "src/processor has no folder for this processor"
#endif
