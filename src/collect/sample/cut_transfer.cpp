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

// The size is the argument after it.
unsigned buffer_argument(long call) { return call == SYS_getrandom ? 0 : 1; }

}  // namespace

std::optional<CutTransfer> CutTransfer::find(pid_t thread,
                                             const processor::ThreadState& registers) {
  const long call = registers.system_call();
  const auto wanted = static_cast<int64_t>(registers.argument(buffer_argument(call) + 1));
  if (registers.result() <= 0 || registers.result() >= wanted) return std::nullopt;
  const bool is_whole_untraced =
      call == SYS_write || call == SYS_sendto || call == SYS_getrandom ||
      (call == SYS_read && is_memory_device(thread, registers.argument(0)));
  if (!is_whole_untraced) return std::nullopt;
  return CutTransfer(thread, registers);
}

void CutTransfer::start(int signal) const {
  processor::ThreadState again = original_;
  const unsigned buffer = buffer_argument(again.system_call());
  again.set_argument(buffer, again.argument(buffer) + original_.result());
  again.set_argument(buffer + 1, again.argument(buffer + 1) - original_.result());
  again.repeat_system_call();
  again.write(thread_);
  ptrace(PTRACE_SYSCALL, thread_, nullptr, long{signal});
}

bool CutTransfer::advance(const processor::ThreadState& registers) {
  if (!std::exchange(has_entered_, true)) {
    ptrace(PTRACE_SYSCALL, thread_, nullptr, nullptr);
    return false;
  }
  if (registers.result() > 0) original_.set_result(original_.result() + registers.result());
  original_.write(thread_);
  ptrace(PTRACE_CONT, thread_, nullptr, nullptr);
  return true;
}

void CutTransfer::cancel() const { original_.write(thread_); }

}  // namespace tally
