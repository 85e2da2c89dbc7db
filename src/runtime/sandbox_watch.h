#pragma once

// For a library that is linked into the program, and makes system calls while it measures. Programs
// install seccomp filters through the C library's prctl and syscall, so those two are made to jump
// to equivalents here that first let tally's own calls in; see freestanding/sandbox.h.

#include <unistd.h>
#include <cerrno>

#include "freestanding/file.h"
#include "freestanding/sandbox.h"

namespace tally::freestanding {

// A filter is left as it is unless `is_measuring` at the time.
template <bool (*is_measuring)()>
class SandboxWatch {
public:
  // Does nothing if there are other threads, which might be running the code that it replaces.
  static void start() {
    constexpr nlink_t links_with_one_thread = 3;
    struct stat threads {};
    if (get_status("/proc/self/task", threads) != 0 || threads.st_nlink != links_with_one_thread)
      return;
    divert(reinterpret_cast<uint64_t>(&::syscall), reinterpret_cast<uint64_t>(&own_syscall));
    divert(reinterpret_cast<uint64_t>(&::prctl), reinterpret_cast<uint64_t>(&own_prctl));
  }

private:
  static int64_t own_syscall(int64_t number, uint64_t a, uint64_t b, uint64_t c, uint64_t d,
                             uint64_t e, uint64_t f) {
    if (is_measuring()) admit_own_calls(number, a, b, c);
    const int64_t result = processor::enter_kernel(number, {a, b, c, d, e, f});
    if (!is_error(result)) return result;
    errno = static_cast<int>(-result);
    return -1;
  }

  static int64_t own_prctl(int option, uint64_t b, uint64_t c, uint64_t d, uint64_t e) {
    return own_syscall(SYS_prctl, option, b, c, d, e, 0);
  }

  static void divert(uint64_t function, uint64_t target) {
    const processor::FarJump jump{.target = target};
    const uint64_t start = align_down(function, actual_page_size());
    const uint64_t size = function + sizeof jump - start;
    if (system_call(SYS_mprotect, start, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
    __builtin_memcpy(pointer(function), &jump, sizeof jump);
    __builtin___clear_cache(pointer<char>(function), pointer<char>(function + sizeof jump));
    system_call(SYS_mprotect, start, size, PROT_READ | PROT_EXEC);
  }
};

}  // namespace tally::freestanding
