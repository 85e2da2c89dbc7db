#include "collect/sample/cut_transfer.h"

#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/error.h"

namespace tally {
namespace {

// /dev/zero and /dev/urandom, which always fill the buffer.
bool is_memory_device(pid_t thread, uint64_t descriptor) {
  struct stat status {};
  const auto path = fmt::format("/proc/{}/fd/{}", thread, static_cast<int>(descriptor));
  return stat(path.c_str(), &status) == 0 && S_ISCHR(status.st_mode) && major(status.st_rdev) == 1;
}

}  // namespace

std::optional<CutTransfer> CutTransfer::find(pid_t thread, const user_regs_struct& registers) {
  const uint64_t call = registers.orig_rax;
  const uint64_t wanted = call == SYS_getrandom ? registers.rsi : registers.rdx;
  if (static_cast<int64_t>(registers.rax) <= 0 || registers.rax >= wanted) return std::nullopt;

  const bool is_whole_untraced = call == SYS_write || call == SYS_sendto || call == SYS_getrandom ||

                                 (call == SYS_read && is_memory_device(thread, registers.rdi));
  if (!is_whole_untraced) return std::nullopt;
  return CutTransfer(thread, registers);
}

void CutTransfer::start(int signal) const {
  constexpr uint64_t size_of_syscall = 2;
  user_regs_struct again = original_;
  const bool has_descriptor = again.orig_rax != SYS_getrandom;
  (has_descriptor ? again.rsi : again.rdi) += original_.rax;
  (has_descriptor ? again.rdx : again.rsi) -= original_.rax;
  again.rip -= size_of_syscall;
  again.rax = again.orig_rax;
  ptrace(PTRACE_SETREGS, thread_, nullptr, &again);
  ptrace(PTRACE_SYSCALL, thread_, nullptr, long{signal});
}

bool CutTransfer::advance(const user_regs_struct& registers) {
  if (!std::exchange(has_entered_, true)) {
    ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
    return false;
  }
  if (static_cast<int64_t>(registers.rax) > 0) original_.rax += registers.rax;
  ptrace(PTRACE_SETREGS, thread_, nullptr, &original_);
  ptrace(PTRACE_CONT, thread_, nullptr, nullptr);
  return true;
}

void CutTransfer::cancel() const { ptrace(PTRACE_SETREGS, thread_, nullptr, &original_); }

}  // namespace tally
