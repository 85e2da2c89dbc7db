#pragma once

// The forms in which the kernel shows a thread's registers.

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "processor/processor.h"

namespace tally::processor {

// The registers to ask perf events for, and the numbers of those that a sample then holds, in turn.
uint64_t sampled_register_mask();
std::array<uint8_t, register_count> sampled_registers();

// The instruction that enters the kernel.
std::string_view system_call_code();

// A copy of the registers of a thread that ptrace has stopped.
class ThreadState {
public:
  // Nothing if the thread has been killed.
  static std::optional<ThreadState> read(pid_t thread);
  void write(pid_t thread) const;

  RegisterValues values() const;

  // The system call that it is in or is leaving; negative if there is none.
  long system_call() const;
  uint64_t argument(unsigned index) const;
  void set_argument(unsigned index, uint64_t value);
  int64_t result() const;
  void set_result(int64_t result);
  // Makes a thread that is leaving a system call make it again.
  void repeat_system_call();
  // The same unless a signal handler runs first. Where `hides_handlers`, that is for the caller to
  // rule out, as it is that the thread is not leaving the call but returning from a handler.
  void repeat_unless_handled();
  static constexpr bool hides_handlers = own_machine == Machine::aarch64;

  void set_program_counter(uint64_t address);
  // Sets it up for `system_call_code`, but for the arguments.
  void prepare_system_call(long number);

private:
  user_regs_struct registers_{};
  // Of the call that it is leaving, where the registers do not keep these.
  [[maybe_unused]] struct {
    long call = -1;
    uint64_t first_argument = 0;
  } forgotten_;
};

}  // namespace tally::processor
