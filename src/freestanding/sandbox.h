#pragma once

// A program's seccomp filter knows nothing of the system calls that tally makes in its process, and
// may kill it for one. So the filter is installed behind a few instructions that allow the calls
// which carry tally's mark. All others reach the program's own instructions, unchanged.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <algorithm>
#include <iterator>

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

// Strict mode cannot make exceptions, so this stands in for it. It kills by SIGSYS, not SIGKILL.
constexpr sock_filter strict_filter[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 4, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 2, 0),
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigreturn, 1, 0),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
};

// If the system call that the program is about to make asks for a sandbox, changes its arguments to
// ask for one that lets tally's own calls through. The kernel is left to refuse a bad request.
inline void admit_own_calls(int64_t number, uint64_t& first, uint64_t& second, uint64_t& third) {
  const Sandbox sandbox = sandbox_requested(number, first, second, third);
  const sock_filter* steps = strict_filter;
  size_t count = std::size(strict_filter);
  if (sandbox == Sandbox::filter && is_readable(third)) {
    steps = pointer<sock_fprog>(third)->filter;
    count = pointer<sock_fprog>(third)->len;
    if (count == 0 || !is_readable(address_of(steps)) ||
        !is_readable(address_of(steps + count - 1)))
      return;
  } else if (sandbox == Sandbox::strict && may_become_strict()) {
    system_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  } else {
    return;
  }
  struct Request {
    sock_fprog program;
    sock_filter steps[BPF_MAXINSNS];
  };
  count += std::size(own_calls_pass);
  auto* const request = count <= BPF_MAXINSNS ? map_pages<Request>(1) : nullptr;
  if (request == nullptr) return;
  std::copy_n(steps, count - std::size(own_calls_pass),
              std::ranges::copy(own_calls_pass, request->steps).out);
  request->program = {static_cast<uint16_t>(count), request->steps};
  third = address_of(&request->program);
  if (number == SYS_prctl) second = SECCOMP_MODE_FILTER;
  if (number == SYS_seccomp) first = SECCOMP_SET_MODE_FILTER;
}

}  // namespace tally::freestanding
