#pragma once

// The ptrace requests of the sampler that does without perf events.

#include <sys/types.h>
#include <sys/user.h>

#include <optional>

#include "unwind/registers.h"

namespace tally {

// Traces a thread, and those that it creates, without stopping it. On failure errno has the cause.
bool seize_thread(pid_t thread);
void interrupt_thread(pid_t thread);

// Why a traced thread has stopped, and how to let it go on as if it had not.
class TraceeStop {
public:
  // `stop_code` is the si_status that waitid gave.
  TraceeStop(pid_t thread, int stop_code);

  bool is_interrupt() const;
  bool is_exec() const;
  // At an exec: the id that the thread had before it took its process's.
  pid_t former_id() const;
  // Nothing if the thread has been killed.
  std::optional<unwind::Registers> registers() const;
  void resume();

private:
  bool is_job_control() const;
  void restart_broken_wait();

  pid_t thread_;
  int signal_;
  int event_;
  std::optional<user_regs_struct> machine_;
};

}  // namespace tally
