#pragma once

#include "engine/thread.h"

namespace tally::engine {

constexpr uint64_t signal_bit(int number) { return uint64_t{1} << (number - 1); }

constexpr uint64_t unblockable_signals = signal_bit(SIGKILL) | signal_bit(SIGSTOP);
// The engine always catches these, so that a crash is counted up to the very instruction.
constexpr uint64_t fault_signals = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                                   signal_bit(SIGILL) | signal_bit(SIGTRAP);

// The kernel's layouts.
struct KernelContext {
  uint64_t flags;
  uint64_t link;
  stack_t stack;
  mcontext_t machine;
  uint64_t mask;
};

// In the last bytes of the legacy part of the saved vector state.
struct VectorStateLayout {
  static constexpr size_t offset = 464;
  static constexpr uint32_t xsave_magic = 0x46505853;
  static constexpr uint32_t end_magic = 0x46505845;

  uint32_t magic;
  uint32_t extended_size;
  uint64_t features;
  uint32_t size;
};

}  // namespace tally::engine
