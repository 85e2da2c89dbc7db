#include "engine/process/syscalls.h"

#include <asm/prctl.h>
#include <sched.h>
#include <sys/prctl.h>

#include <cerrno>
#include <optional>

#include "engine/calls/harness.h"
#include "engine/data/objects.h"
#include "engine/process/address_limits.h"
#include "engine/process/cloning.h"
#include "engine/process/exec.h"
#include "engine/process/memory_syscalls.h"
#include "engine/process/own_executable.h"
#include "engine/process/repeatable.h"
#include "engine/process/seccomp.h"
#include "engine/signals/actions.h"
#include "engine/signals/delivery.h"
#include "engine/signals/signal_sets.h"
#include "engine/switch.h"

namespace tally::engine {
namespace {

int64_t emulate_arch_prctl(Thread& thread, SyscallArguments& arguments) {
  if (arguments[0] == ARCH_GET_GS) return write_program(arguments[1], thread.gs_base) ? 0 : -EFAULT;
  if (arguments[0] == ARCH_SET_GS) {
    thread.gs_base = arguments[1];
    return 0;
  }
  // The processor's shadow stack would not agree with the translated returns.
  constexpr uint64_t enable_shadow_stack = 0x5001;
  if (arguments[0] == enable_shadow_stack) return -EINVAL;
  const int64_t result = arguments.call(SYS_arch_prctl);
  if (arguments[0] != ARCH_SET_FS || result != 0) return result;
  thread.fs_base = arguments[1];
  const EngineLock lock;
  note_thread_variables(thread, thread.fs_base);
  return result;
}

// Where a call that waits under a mask of its own has that mask; 0 for none.
uint64_t waiting_mask_address(int64_t number, SyscallArguments& arguments) {
  uint64_t address = 0;
  switch (number) {
    case SYS_rt_sigsuspend:
      return arguments[0];
    case SYS_ppoll:
      return arguments[3];
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
      return arguments[4];
    case SYS_pselect6:
    case SYS_io_pgetevents:
      return arguments[5] != 0 && read_program(address, arguments[5]) ? address : 0;
    default:
      return 0;
  }
}

int64_t pass_on(Thread& thread, int64_t number, SyscallArguments& arguments) {
  const int64_t result = pass_gate(number, arguments.values);
  if (result == -EINTR && thread.has_signal != 0) {
    const uint64_t address = waiting_mask_address(number, arguments);
    if (address != 0) read_program(thread.signal.mask_when_sent, address);
  }
  if (number == SYS_prctl && arguments[0] == PR_SET_NAME) record_name(thread);
  if (number == SYS_setns || (number == SYS_unshare && (arguments[0] & CLONE_NEWPID) != 0))
    has_foreign_pids = true;
  return result;
}

// The calls that change what a thread is. None of them may begin while a signal is waiting.
int64_t run_thread_syscall(Thread& thread, int64_t number, SyscallArguments& arguments) {
  SignalsHeld held;
  if (thread.has_signal != 0) return SYSCALL_NOT_RUN;
  switch (number) {
    case SYS_rt_sigreturn:
      held.mask = emulate_sigreturn(thread);
      return 0;
    case SYS_fork:
      return clone_program(thread, {.flags = SIGCHLD}, held.mask);
    case SYS_vfork:
      return clone_program(thread, {.flags = CLONE_VM | CLONE_VFORK | SIGCHLD}, held.mask);
    case SYS_clone:
      return clone_program(thread,
                           {arguments[0], arguments[1], arguments[2], arguments[3], arguments[4]},
                           held.mask);
    case SYS_exit:
      exit_thread(thread, static_cast<int>(arguments[0]));
    default:
      exit_process(thread, static_cast<int>(arguments[0]));
  }
}

// What the old call cannot express is refused, and the C library then falls back on that call.
// Doing so always would upset a seccomp filter that expects only the new one.
int64_t emulate_clone3(Thread& thread, SyscallArguments& arguments) {
  struct {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_size, tls;
    uint64_t later_fields[3];
  } wanted{};
  constexpr uint64_t makes_pidfd = 0x1000;
  if (arguments[1] < sizeof wanted - sizeof wanted.later_fields) return -EINVAL;
  if (arguments[1] > sizeof wanted) return -ENOSYS;
  if (!copy_checked(&wanted, pointer(arguments[0]), arguments[1])) return -EFAULT;
  const bool has_pidfd = (wanted.flags & makes_pidfd) != 0;
  if ((wanted.flags & ~uint64_t{0xffff'ff00}) != 0 || wanted.exit_signal > CSIGNAL ||
      wanted.later_fields[1] != 0 || (has_pidfd && (wanted.flags & CLONE_PARENT_SETTID) != 0)) {
    return -ENOSYS;
  }
  SignalsHeld held;
  if (thread.has_signal != 0) return SYSCALL_NOT_RUN;
  return clone_program(thread,
                       {wanted.flags | wanted.exit_signal, wanted.stack + wanted.stack_size,
                        has_pidfd ? wanted.pidfd : wanted.parent_tid, wanted.child_tid, wanted.tls},
                       held.mask);
}

int64_t result_of(Thread& thread, int64_t number) {
  SyscallArguments arguments(thread);
  if (const auto result = apply_seccomp(thread, number, arguments)) return *result;
  switch (number) {
    case SYS_rt_sigreturn:
    case SYS_fork:
    case SYS_vfork:
    case SYS_clone:
    case SYS_exit:
    case SYS_exit_group:
      return run_thread_syscall(thread, number, arguments);
    case SYS_clone3:
      return emulate_clone3(thread, arguments);
    // The kernel could not see translated code as being in a restartable sequence.
    case SYS_rseq:
      return -ENOSYS;
    case SYS_execve:
    case SYS_execveat:
      return emulate_exec(thread, number, arguments);
    case SYS_rt_sigaction:
      return emulate_sigaction(thread);
    case SYS_sigaltstack:
      return emulate_sigaltstack(thread);
    case SYS_arch_prctl:
      return emulate_arch_prctl(thread, arguments);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      note_sleep(thread);
      break;
    default:
      break;
  }
  if (const auto result = run_memory_syscall(number, arguments)) return *result;
  if (const auto result = run_limit_syscall(number, arguments)) return *result;
  if (const auto result = redirect_to_own_executable(number, arguments)) return *result;
  if (!settings.is_repeatable) return pass_on(thread, number, arguments);
  if (const auto result = run_repeatable_syscall(thread, number, arguments)) return *result;
  return pass_on(thread, number, arguments);
}

}  // namespace

SyscallOutcome run_syscall(Thread& thread) {
  const auto number = static_cast<int32_t>(thread.registers[x86::rax]);
  const int64_t result = result_of(thread, number);
  if (result == SYSCALL_NOT_RUN) return SyscallOutcome::not_run;
  if (number != SYS_rt_sigreturn)
    finish_syscall(thread, result == SYSCALL_RESTARTS ? number : result);
  return result == SYSCALL_RESTARTS ? SyscallOutcome::restarts : SyscallOutcome::done;
}

}  // namespace tally::engine
