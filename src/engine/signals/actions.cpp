#include "engine/signals/actions.h"

#include <cerrno>

#include "engine/signals/handler.h"
#include "engine/signals/signal_sets.h"
#include "engine/switch.h"
#include "engine/translate/flags.h"

namespace tally::engine {
namespace {

constexpr uint64_t has_restorer = 0x0400'0000;
constexpr uint64_t kernel_handled_flags = SA_RESTART | SA_NOCLDSTOP | SA_NOCLDWAIT;
constexpr uint64_t known_flags = kernel_handled_flags | SA_SIGINFO | SA_ONSTACK | SA_NODEFER |
                                 uint64_t{SA_RESETHAND} | has_restorer | 0x800;

SignalActions process_actions;

bool is_fault_signal(int number) { return (signal_bit(number) & fault_signals) != 0; }

void tell_kernel(int number, const SignalAction& action) {
  system_call(SYS_rt_sigaction, number, &action, 0, sizeof action.mask);
}

void install(int number, const SignalAction& action) {
  const bool has_handler = action.handler > ignore_action;
  if (!has_handler && !is_fault_signal(number)) return tell_kernel(number, action);
  const uint64_t kept_flags = has_handler ? action.flags & kernel_handled_flags : SA_RESTART;
  tell_kernel(number, {reinterpret_cast<uint64_t>(&catch_signal),
                       SA_SIGINFO | SA_ONSTACK | has_restorer | kept_flags,
                       address_of(return_from_engine_handler), all_signals});
}

}  // namespace

void start_signals(Thread& thread) {
  thread.actions = process_actions;
  for (int number = 1; number <= 64; ++number) {
    system_call(SYS_rt_sigaction, number, 0, &process_actions[number], sizeof(uint64_t));
  }
  catch_faults(thread);
}

void set_action(Thread& thread, int number, const SignalAction& action) {
  thread.actions[number] = action;
  install(number, action);
}

int64_t emulate_sigaction(Thread& thread) {
  const auto number = static_cast<int>(thread.syscall_argument(0));
  const uint64_t new_address = thread.syscall_argument(1);
  const uint64_t old_address = thread.syscall_argument(2);
  SignalAction action;
  if (thread.syscall_argument(3) != sizeof action.mask) return -EINVAL;
  if (new_address != 0 && !read_program(action, new_address)) return -EFAULT;
  if (number < 1 || number > 64 ||
      (new_address != 0 && (signal_bit(number) & unblockable_signals) != 0)) {
    return -EINVAL;
  }
  const EngineLock lock;
  const SignalAction previous = thread.actions[number];
  if (new_address != 0) {
    action.mask &= ~unblockable_signals;
    action.flags &= known_flags;
    set_action(thread, number, action);
    if (is_fault_signal(number) && action.handler > ignore_action) note_fault_handler();
  }
  return old_address == 0 || write_program(old_address, previous) ? 0 : -EFAULT;
}

void give_up_signal(int number) { tell_kernel(number, {}); }

void hand_over_ignored_faults(Thread& thread) {
  for (int number = 1; number < 32; ++number) {
    if (is_fault_signal(number) && thread.actions[number].handler == ignore_action) {
      tell_kernel(number, thread.actions[number]);
    }
  }
}

void catch_faults(Thread& thread) {
  for (int number = 1; number < 32; ++number) {
    if (is_fault_signal(number)) install(number, thread.actions[number]);
  }
}

}  // namespace tally::engine
