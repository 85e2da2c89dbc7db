#pragma once

// The ptrace requests of the sampler that does without perf events.

#include <sys/types.h>

#include <optional>

#include "collect/sample/cut_transfer.h"
#include "unwind/registers.h"

namespace tally {

// Traces a thread, and those that it creates, without stopping it. On failure errno has the cause.
bool seize_thread(pid_t thread);
void interrupt_thread(pid_t thread);

// If the stop is at an exec, the id that the thread had before it took its process's.
std::optional<pid_t> id_before_exec(pid_t thread, int stop_code);

// Why a traced thread has stopped, and how to let it go on as if it had not.
class TraceeStop {
public:
  // `stop_code` is the si_status that waitid gave.
  // `transfer` is the thread's own, and lasts from one stop to the next.
  TraceeStop(pid_t thread, int stop_code, std::optional<CutTransfer>& transfer);

  bool is_interrupt() const;
  // The signal by which job control has stopped the process, or 0.
  int stop_signal() const;
  bool is_in_transfer() const;
  bool is_in_system_call() const { return machine_ && machine_->system_call() >= 0; }

  // Nothing if the thread has been killed.
  std::optional<unwind::Registers> registers() const;
  // `is_last` if the tracing is about to end.
  void resume(bool is_last);

private:
  bool meets_handler(int signal) const;
  void restart_broken_wait();

  pid_t thread_;
  int signal_;
  int event_;
  std::optional<processor::ThreadState> machine_;
  std::optional<CutTransfer>& transfer_;
};

}  // namespace tally
