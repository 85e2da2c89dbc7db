#pragma once

#include "engine/thread.h"

namespace tally::engine {

enum class SyscallOutcome : uint8_t {
  done,
  not_run,   // a signal came first
  restarts,  // it ran, and is to run again after a signal's handler
};

// Makes or emulates the system call in the thread's registers. Its pc is already past it.
SyscallOutcome run_syscall(Thread& thread);

// The six arguments, for passing on with changes.
struct SyscallArguments {
  explicit SyscallArguments(Thread& thread) {
    for (size_t index = 0; index < 6; ++index) values[index] = thread.syscall_argument(index);
  }
  uint64_t& operator[](size_t index) { return values[index]; }
  // Makes the call as the engine's own, so it must not block.
  int64_t call(int64_t number) const {
    return number == SYS_mmap
               ? system_call(number, values[0], values[1], values[2], values[3], values[4],
                             values[5])
               : system_call(number, values[0], values[1], values[2], values[3], values[4]);
  }

  uint64_t values[6];
};

// Sets the registers as the syscall instruction leaves them.
inline void finish_syscall(Thread& thread, int64_t result) {
  thread.registers[x86::rax] = result;
  thread.registers[x86::rcx] = thread.pc;
  thread.registers[x86::r11] = thread.flags;
}

}  // namespace tally::engine
