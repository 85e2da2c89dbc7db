#include "processor/thread_state.h"

#include <sys/ptrace.h>

namespace tally::processor {
namespace {

constexpr std::array argument_registers = {&user_regs_struct::rdi, &user_regs_struct::rsi,
                                           &user_regs_struct::rdx, &user_regs_struct::r10,
                                           &user_regs_struct::r8,  &user_regs_struct::r9};

}  // namespace

// rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, rip, and r8 to r15.
uint64_t sampled_register_mask() { return 0xff01ff; }
std::array<uint8_t, register_count> sampled_registers() {
  return {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
}

std::string_view system_call_code() { return "\x0f\x05"; }

std::optional<ThreadState> ThreadState::read(pid_t thread) {
  ThreadState state;
  if (ptrace(PTRACE_GETREGS, thread, nullptr, &state.registers_) != 0) return std::nullopt;
  return state;
}

void ThreadState::write(pid_t thread) const {
  ptrace(PTRACE_SETREGS, thread, nullptr, &registers_);
}

RegisterValues ThreadState::values() const {
  const user_regs_struct& r = registers_;
  return {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
          r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip};
}

long ThreadState::system_call() const { return static_cast<long>(registers_.orig_rax); }

uint64_t ThreadState::argument(unsigned index) const {
  return registers_.*argument_registers[index];
}

void ThreadState::set_argument(unsigned index, uint64_t value) {
  registers_.*argument_registers[index] = value;
}

int64_t ThreadState::result() const { return static_cast<int64_t>(registers_.rax); }
void ThreadState::set_result(int64_t result) { registers_.rax = static_cast<uint64_t>(result); }

void ThreadState::repeat_system_call() {
  registers_.rip -= system_call_code().size();
  registers_.rax = registers_.orig_rax;
}

void ThreadState::repeat_unless_handled() {
  constexpr long restart_unless_handled = -514;  // the kernel's ERESTARTNOHAND
  set_result(restart_unless_handled);
}

void ThreadState::set_program_counter(uint64_t address) { registers_.rip = address; }
void ThreadState::prepare_system_call(long number) { registers_.rax = number; }

}  // namespace tally::processor
