#include "collect/sample/tracee.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>

#include "collect/perf/proc_files.h"

namespace tally {

bool seize_thread(pid_t thread) {
  constexpr long options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                           PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD;
  return ptrace(PTRACE_SEIZE, thread, nullptr, options) == 0;
}

void interrupt_thread(pid_t thread) { ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr); }

std::optional<pid_t> id_before_exec(pid_t thread, int stop_code) {
  if (stop_code >> 8 != PTRACE_EVENT_EXEC) return std::nullopt;
  auto id = static_cast<unsigned long>(thread);
  ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &id);
  return static_cast<pid_t>(id);
}

TraceeStop::TraceeStop(pid_t thread, int stop_code, std::optional<CutTransfer>& transfer)
    : thread_(thread), signal_(stop_code & 0xff), event_(stop_code >> 8), transfer_(transfer) {
  if (transfer && !is_in_transfer()) {
    transfer->cancel();
    transfer.reset();
  }
  machine_ = processor::ThreadState::read(thread);
}

bool TraceeStop::is_interrupt() const { return event_ == PTRACE_EVENT_STOP && signal_ == SIGTRAP; }
int TraceeStop::stop_signal() const {
  return event_ == PTRACE_EVENT_STOP && signal_ != SIGTRAP ? signal_ : 0;
}
bool TraceeStop::is_in_transfer() const { return signal_ == (SIGTRAP | 0x80); }

std::optional<unwind::Registers> TraceeStop::registers() const {
  if (!machine_) return std::nullopt;
  return unwind::Registers(machine_->values());
}

void TraceeStop::resume(bool is_last) {
  if (!machine_) return;
  if (transfer_) {
    if (transfer_->advance(*machine_)) transfer_.reset();
    return;
  }
  if (stop_signal() != 0) {
    ptrace(PTRACE_LISTEN, thread_, nullptr, nullptr);
    return;
  }
  const int signal = event_ == 0 ? signal_ : 0;
  if (processor::ThreadState::hides_handlers && meets_handler(signal)) {
    ptrace(PTRACE_CONT, thread_, nullptr, long{signal});
    return;
  }
  const auto cut = is_last ? std::nullopt : CutTransfer::find(thread_, *machine_);
  if (cut && (signal == 0 || !handles_signal(thread_, signal))) {
    transfer_.emplace(*cut).start(signal);
    return;
  }
  restart_broken_wait();
  ptrace(PTRACE_CONT, thread_, nullptr, long{signal});
}

// Whether a handler is about to run at the end of a call, or may have just returned there. A
// program whose call has been cut short by one at that very place must be ready for it again.
bool TraceeStop::meets_handler(int signal) const {
  thread_local std::set<std::pair<uint64_t, uint64_t>> places;
  const bool may_be_cut = machine_->result() == -EINTR || CutTransfer::find(thread_, *machine_);
  if (machine_->system_call() < 0 || !may_be_cut) return false;
  const processor::RegisterValues values = machine_->values();
  const std::pair place(values[unwind::program_counter], values[unwind::stack_pointer]);
  if ((signal != 0 && handles_signal(thread_, signal)) || has_signal_to_handle(thread_)) {
    places.insert(place);
  }
  return places.contains(place);
}

// These calls fail with EINTR after any stop, even with no handler to run. Untraced, they would
// have gone on.
void TraceeStop::restart_broken_wait() {
  constexpr long waits[] = {
#ifdef SYS_epoll_wait
      SYS_epoll_wait,
#endif
      SYS_epoll_pwait,  SYS_epoll_pwait2,   SYS_rt_sigtimedwait, SYS_semop,   SYS_semtimedop,
      SYS_io_getevents, SYS_io_uring_enter, SYS_accept,          SYS_accept4, SYS_recvfrom,
      SYS_recvmsg,      SYS_recvmmsg,       SYS_sendto,          SYS_sendmsg, SYS_sendmmsg,
      SYS_read,         SYS_readv,          SYS_write,           SYS_writev};
  if (!machine_ || machine_->result() != -EINTR) return;
  if (std::ranges::count(waits, machine_->system_call()) == 0) return;
  machine_->repeat_unless_handled();
  machine_->write(thread_);
}

}  // namespace tally
