#pragma once

#include "engine/thread.h"

namespace tally::engine {

constexpr uint64_t signal_bit(int number) { return uint64_t{1} << (number - 1); }

constexpr uint64_t all_signals = ~uint64_t{0};
constexpr uint64_t unblockable_signals = signal_bit(SIGKILL) | signal_bit(SIGSTOP);
// The engine always catches these, so that a crash is counted up to the very instruction.
constexpr uint64_t fault_signals = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                                   signal_bit(SIGILL) | signal_bit(SIGTRAP);

// Returns the previous mask.
inline uint64_t set_signal_mask(uint64_t mask) {
  uint64_t previous = 0;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &previous, sizeof mask);
  return previous;
}

// For system calls that the engine makes in several steps.
class SignalsHeld {
public:
  SignalsHeld() = default;
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld() { set_signal_mask(mask); }

  uint64_t mask = set_signal_mask(all_signals);  // to be restored
};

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
