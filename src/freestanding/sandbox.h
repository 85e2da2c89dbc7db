#pragma once

// A program's seccomp filter knows nothing of the system calls that tally makes in its process, and
// may kill it for one. So the filter is installed behind a few instructions that allow the calls
// which carry tally's mark. All others reach the program's own instructions, unchanged.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "freestanding/system.h"

namespace tally::freestanding {

// Where a filter finds the lower half of an argument. The upper half follows.
constexpr uint32_t argument_offset(size_t index) {
  return offsetof(seccomp_data, args) + 8 * index;
}

constexpr sock_filter own_calls_pass[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument_offset(5)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_call_mark, 2, 0),
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, argument_offset(4) + 4),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_call_mark, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    BPF_STMT(BPF_LD | BPF_IMM, 0),  // as a filter finds the accumulator
};

enum class Sandbox : uint8_t { none, strict, filter };

// What a system call asks for. The third argument of a request for a filter is its sock_fprog.
constexpr Sandbox sandbox_requested(int64_t number, uint64_t first, uint64_t second,
                                    uint64_t third) {
  if (number == SYS_prctl && static_cast<int>(first) == PR_SET_SECCOMP) {
    if (second == SECCOMP_MODE_STRICT) return Sandbox::strict;
    if (second == SECCOMP_MODE_FILTER) return Sandbox::filter;
  } else if (number == SYS_seccomp) {
    const auto operation = static_cast<uint32_t>(first);
    if (operation == SECCOMP_SET_MODE_FILTER) return Sandbox::filter;
    if (operation == SECCOMP_SET_MODE_STRICT && static_cast<uint32_t>(second) == 0 && third == 0)
      return Sandbox::strict;
  }
  return Sandbox::none;
}

// The kernel refuses strict mode to a thread that has a filter.
inline bool may_become_strict() { return system_call(SYS_prctl, PR_GET_SECCOMP) == 0; }

}  // namespace tally::freestanding
