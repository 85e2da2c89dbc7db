#include "engine/signals/delivery.h"

#include <cerrno>
#include <cstring>

#include "engine/calls/call_stack.h"
#include "engine/calls/transfers.h"
#include "engine/code/code_map.h"
#include "engine/signals/actions.h"
#include "engine/signals/signal_sets.h"
#include "engine/signals/vector_state.h"
#include "engine/switch.h"
#include "engine/translate/flags.h"
#include "engine/translate/recovery.h"

namespace tally::engine {

using namespace x86;

namespace {

constexpr int disarms_on_entry = static_cast<int>(1U << 31);  // SS_AUTODISARM

struct SignalFrame {
  uint64_t return_address;
  KernelContext context;
  siginfo_t info;
};

bool is_in_signal_stack(const stack_t& stack, uint64_t address) {
  return address - address_of(stack.ss_sp) - 1 < stack.ss_size;
}

bool is_on_signal_stack(const Thread& thread) {
  return (thread.signal_stack.ss_flags & disarms_on_entry) == 0 &&
         is_in_signal_stack(thread.signal_stack, thread.registers[rsp]);
}

int64_t set_signal_stack(Thread& thread, const stack_t& stack) {
  constexpr size_t smallest = 2048;
  const int mode = stack.ss_flags & ~disarms_on_entry;
  if (is_on_signal_stack(thread)) return -EPERM;
  if (mode != 0 && mode != SS_DISABLE && mode != SS_ONSTACK) return -EINVAL;
  if (mode != SS_DISABLE && stack.ss_size < smallest) return -ENOMEM;
  thread.signal_stack = mode == SS_DISABLE ? stack_t{.ss_flags = stack.ss_flags} : stack;
  return 0;
}

void send_to_self(const siginfo_t& info) {
  system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), system_call(SYS_gettid),
              info.si_signo, &info);
}

void die_by(const siginfo_t& info) {
  give_up_signal(info.si_signo);
  set_signal_mask(~signal_bit(info.si_signo));
  send_to_self(info);
}

void finish_delivery(Thread& thread, uint64_t mask) {
  set_signal_mask(all_signals);
  thread.has_signal = 0;
  for (uint32_t index = 0; index < thread.requeued_count; ++index)
    send_to_self(thread.requeued[index]);
  thread.requeued_count = 0;
  set_signal_mask(mask);
}

KernelContext context_of(const Thread& thread, uint64_t vector_state) {
  constexpr uint64_t has_xsave = 1;
  constexpr uint64_t has_stack_segment = 6;
  constexpr greg_t user_segments = 0x2b'0000'0000'0033;
  const CaughtSignal& signal = thread.signal;
  KernelContext context{.flags = has_stack_segment | (uses_xsave(thread) ? has_xsave : 0),
                        .stack = thread.signal_stack,
                        .mask = signal.mask};
  const auto set = [&](int index, uint64_t value) {
    context.machine.gregs[index] = static_cast<greg_t>(value);
  };
  for (size_t reg = 0; reg < 16; ++reg) set(context_index[reg], thread.registers[reg]);
  constexpr uint64_t resume_flag = 1 << 16;
  const bool will_rerun = signal.is_fault && signal.info.si_signo != SIGTRAP;
  set(REG_RIP, thread.pc);
  set(REG_EFL, thread.flags | (will_rerun ? resume_flag : 0));
  set(REG_CSGSFS, user_segments);
  set(REG_ERR, signal.error);
  set(REG_TRAPNO, signal.trap);
  set(REG_OLDMASK, signal.mask);
  set(REG_CR2, signal.fault_address);
  context.machine.fpregs = pointer<_libc_fpstate>(vector_state);
  return context;
}

// Returns the frame's address, or 0 if there is no room for it.
uint64_t push_signal_frame(Thread& thread, const SignalAction& action) {
  constexpr uint64_t red_zone = 128;
  const stack_t& stack = thread.signal_stack;
  const bool is_nested = is_on_signal_stack(thread);
  const bool switches = (action.flags & SA_ONSTACK) != 0 && stack.ss_size != 0 && !is_nested;
  const uint64_t top =
      switches ? address_of(stack.ss_sp) + stack.ss_size : thread.registers[rsp] - red_zone;
  const uint64_t vector_state = align_down(top - vector_state_size(thread), 64);
  const uint64_t address = align_down(vector_state - sizeof(SignalFrame), 16) - 8;
  if ((switches || is_nested) && !is_in_signal_stack(stack, address)) return 0;
  const SignalFrame frame{action.restorer, context_of(thread, vector_state), thread.signal.info};
  return write_program(address, frame) && save_vector_state(thread, vector_state) ? address : 0;
}

// A frame without an arc marks where the program was, for sigreturn or siglongjmp to go back to.
void enter_handler(Thread& thread, uint64_t handler, uint64_t frame) {
  const CallStack calls(thread);
  {
    const EngineLock lock;
    const uint64_t site = find_code(thread.pc) != nullptr ? thread.pc : thread.last_site;
    const Slot arc = arc_from(site, 0, function_at(handler));
    calls.push(no_arc, thread.registers[rsp] - 8);
    calls.push(arc, frame);
    calls.count_call(arc);
  }
  thread.pc = handler;
  thread.registers[rsp] = frame;
  thread.registers[rax] = 0;
  thread.registers[rdi] = thread.signal.info.si_signo;
  thread.registers[rsi] = frame + offsetof(SignalFrame, info);
  thread.registers[rdx] = frame + offsetof(SignalFrame, context);
  thread.flags &= ~uint64_t{direction_flag};
  thread.stack_after_load = 0;
  if ((thread.signal_stack.ss_flags & disarms_on_entry) != 0)
    thread.signal_stack = {.ss_flags = SS_DISABLE};
}

SignalAction take_action(Thread& thread, int number) {
  const EngineLock lock;
  const SignalAction action = thread.actions[number];
  if (action.handler > ignore_action && (action.flags & SA_RESETHAND) != 0) {
    set_action(thread, number, {default_action, action.flags, action.restorer, action.mask});
  }
  return action;
}

}  // namespace

void deliver_signal(Thread& thread) {
  const CaughtSignal& signal = thread.signal;
  const int number = signal.info.si_signo;
  const SignalAction action = take_action(thread, number);
  if (action.handler <= ignore_action) {
    if (signal.is_fault ||
        (action.handler == default_action && (signal_bit(number) & fault_signals) != 0)) {
      die_by(signal.info);
    } else if (action.handler == default_action) {
      send_to_self(signal.info);
    }
    return finish_delivery(thread, signal.mask);
  }
  const uint64_t frame = push_signal_frame(thread, action);
  if (frame == 0) {
    if (number == SIGSEGV) die_by(signal.info);
    finish_delivery(thread, signal.mask);
    return raise_fault(thread, SIGSEGV, SI_KERNEL, 0, 0, 0);
  }
  if (signal.is_fault) note_handled_fault();
  enter_handler(thread, action.handler, frame);
  finish_delivery(thread, signal.mask_when_sent | action.mask |
                              ((action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(number)));
}

void raise_fault(Thread& thread, int number, int code, uint64_t address, uint64_t trap,
                 uint64_t error) {
  siginfo_t info{};
  info.si_signo = number;
  info.si_code = code;
  info.si_addr = pointer(address);
  uint64_t mask = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &mask, sizeof mask);
  if ((mask & signal_bit(number)) != 0) die_by(info);
  thread.is_raising_fault = true;
  send_to_self(info);
  if (!thread.signal.is_fault) return;
  thread.signal.trap = trap;
  thread.signal.error = error;
  if (number == SIGSEGV) thread.signal.fault_address = address;
}

uint64_t emulate_sigreturn(Thread& thread) {
  // With signals blocked, a bad frame ends the program by SIGSEGV, as it should.
  const KernelContext context = *pointer<KernelContext>(thread.registers[rsp]);
  const CallStack calls(thread);
  const uint64_t interrupted_stack = calls.stack_after_return(calls.depth());
  for (size_t reg = 0; reg < 16; ++reg)
    thread.registers[reg] = context.machine.gregs[context_index[reg]];
  constexpr uint64_t alignment_check_flag = 1 << 18;
  constexpr uint64_t settable = status_flags | direction_flag | alignment_check_flag;
  thread.flags = (thread.flags & ~settable) | (context.machine.gregs[REG_EFL] & settable);
  if ((context.machine.gregs[REG_EFL] & trap_flag) != 0) report(recording::single_stepping);
  thread.pc = context.machine.gregs[REG_RIP];
  restore_vector_state(thread, address_of(context.machine.fpregs));
  set_signal_stack(thread, context.stack);
  if (!follow_injected_call(thread)) {
    note_stack_load(thread, interrupted_stack);
    follow_transfer(thread, thread.last_site);
  }
  return context.mask;
}

int64_t emulate_sigaltstack(Thread& thread) {
  stack_t previous = thread.signal_stack;
  previous.ss_flags &= disarms_on_entry;
  if (previous.ss_size == 0) previous.ss_flags |= SS_DISABLE;
  if (is_on_signal_stack(thread)) previous.ss_flags |= SS_ONSTACK;
  if (const uint64_t address = thread.syscall_argument(0); address != 0) {
    stack_t stack;
    if (!read_program(stack, address)) return -EFAULT;
    if (const int64_t error = set_signal_stack(thread, stack); error != 0) return error;
  }
  const uint64_t old_address = thread.syscall_argument(1);
  return old_address == 0 || write_program(old_address, previous) ? 0 : -EFAULT;
}

}  // namespace tally::engine
