#include "processor/thread_state.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <string>

namespace tally::processor {
namespace {

constexpr size_t call_number_register = 8;

template <typename Value>
bool move_register_set(__ptrace_request request, pid_t thread, long set, Value value[]) {
  iovec place{value, sizeof *value};
  return ptrace(request, thread, set, &place) == 0;
}

bool follows_system_call(pid_t thread, uint64_t address) {
  const long code = ptrace(PTRACE_PEEKTEXT, thread, address - aarch64::instruction_size, nullptr);
  return static_cast<uint32_t>(code) == aarch64::supervisor_call;
}

// The result has taken its register. Only /proc shows the kernel's copy, and only during a call, so
// this pretends that there is one. Kernels since 2026 overwrite their copy with the result at that.
std::optional<uint64_t> first_argument_of(pid_t thread, int call, uint64_t result) {
  int actual_call = 0;
  move_register_set(PTRACE_GETREGSET, thread, NT_ARM_SYSTEM_CALL, &actual_call);
  if (actual_call != -1) return std::nullopt;  // it is still in the call
  move_register_set(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &call);
  std::ifstream file("/proc/" + std::to_string(thread) + "/syscall");
  uint64_t argument = 0;
  file >> call >> std::hex >> argument;
  move_register_set(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &actual_call);
  return file && call >= 0 && argument != result ? std::optional(argument) : std::nullopt;
}

}  // namespace

// x0 to x30, sp and pc.
uint64_t sampled_register_mask() { return (uint64_t{1} << register_count) - 1; }
std::array<uint8_t, register_count> sampled_registers() {
  std::array<uint8_t, register_count> numbers{};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

std::string_view system_call_code() { return {"\x01\x00\x00\xd4", aarch64::instruction_size}; }

// The kernel forgets the call before it stops a thread for a signal, so the code has to tell.
std::optional<ThreadState> ThreadState::read(pid_t thread) {
  ThreadState state;
  const user_regs_struct& r = state.registers_;
  if (!move_register_set(PTRACE_GETREGSET, thread, NT_PRSTATUS, &state.registers_)) return {};
  if (!follows_system_call(thread, r.pc)) return state;
  const auto call = static_cast<int>(r.regs[call_number_register]);
  if (const auto argument = first_argument_of(thread, call, r.regs[0])) {
    state.forgotten_ = {call, *argument};
  }
  return state;
}

void ThreadState::write(pid_t thread) const {
  user_regs_struct registers = registers_;
  move_register_set(PTRACE_SETREGSET, thread, NT_PRSTATUS, &registers);
}

RegisterValues ThreadState::values() const {
  RegisterValues values{};
  std::ranges::copy(registers_.regs, values.begin());
  values[stack_pointer] = registers_.sp;
  values[program_counter] = registers_.pc;
  return values;
}

long ThreadState::system_call() const { return forgotten_.call; }

uint64_t ThreadState::argument(unsigned index) const {
  return index == 0 ? forgotten_.first_argument : registers_.regs[index];
}

void ThreadState::set_argument(unsigned index, uint64_t value) {
  if (index == 0) forgotten_.first_argument = value;
  registers_.regs[index] = value;
}

int64_t ThreadState::result() const { return static_cast<int64_t>(registers_.regs[0]); }
void ThreadState::set_result(int64_t result) { registers_.regs[0] = static_cast<uint64_t>(result); }

void ThreadState::repeat_system_call() {
  registers_.pc -= aarch64::instruction_size;
  registers_.regs[0] = forgotten_.first_argument;
}

void ThreadState::repeat_unless_handled() { repeat_system_call(); }

void ThreadState::set_program_counter(uint64_t address) { registers_.pc = address; }
void ThreadState::prepare_system_call(long number) {
  registers_.regs[call_number_register] = number;
}

}  // namespace tally::processor
