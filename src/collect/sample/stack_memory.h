#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "unwind/registers.h"

namespace tally {

// The top of a stack, as the kernel copied it with a sample.
class CopiedStack final : public unwind::StackMemory {
public:
  CopiedStack(uint64_t start, std::string_view bytes) : start_(start), bytes_(bytes) {}

  std::optional<uint64_t> read_stack(uint64_t address) override;
  // Whether a read went past the end of the copy.
  bool was_too_short() const { return was_too_short_; }

private:
  uint64_t start_;
  std::string_view bytes_;
  bool was_too_short_ = false;
};

// The stack of a thread that is stopped or asleep, read a page at a time.
class LiveStack final : public unwind::StackMemory {
public:
  static constexpr uint64_t page_size = processor::smallest_page_size;

  explicit LiveStack(pid_t thread) : thread_(thread) {}
  std::optional<uint64_t> read_stack(uint64_t address) override;

private:
  pid_t thread_;
  uint64_t start_ = 0;
  size_t size_ = 0;
  std::array<char, 2 * page_size> bytes_;
};

// The kernel's copy of a stack stops at the first page that was never touched, as in a large buffer
// that is only partly used. Reading the pages around `sp` from outside maps the shared zero page
// there, which takes no memory and lets later copies through.
void fill_stack_holes(pid_t thread, uint64_t sp);

}  // namespace tally
