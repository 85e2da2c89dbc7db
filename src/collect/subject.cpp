#include "collect/subject.h"

#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "collect/clock.h"
#include "collect/perf/proc_files.h"

namespace tally {

Subject::Subject(std::vector<std::string> command, pid_t process, uint64_t duration)
    : command_(std::move(command)),
      process_(process),
      duration_(duration),
      signals_(command_.empty() ? BlockedSignals{SIGCHLD, SIGINT, SIGTERM, SIGHUP}
                                : BlockedSignals{SIGCHLD}),
      pending_signals_(signalfd(-1, &signals_.set(), SFD_CLOEXEC | SFD_NONBLOCK)) {
  if (!pending_signals_) fail_with_errno("signals", "watch");
  // Where this is denied, the end is noticed a little later.
  if (process != 0)
    end_of_process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
}

pid_t Subject::start(const std::function<void()>& prepare) {
  if (!command_.empty()) {
    child_.emplace(find_program(command_.front()), command_, [&] {
      if (prepare) prepare();
      descriptors_.restore();
      signals_.restore();
    });
  }
  if (duration_ != 0) deadline_ = monotonic_time() + duration_;
  return process_ == 0 && child_ ? child_->id() : process_;
}

bool Subject::wait_until(uint64_t time, std::vector<pollfd> ready) {
  constexpr uint64_t longest_sleep = 100'000'000;
  const uint64_t now = monotonic_time();
  const uint64_t end = std::clamp(std::min(time, deadline_.load()), now, now + longest_sleep);
  const timespec timeout{0, static_cast<long>(end - now)};
  ready.push_back({end_of_process_.get(), POLLIN});
  ready.push_back({pending_signals_.get(), POLLIN});
  ppoll(ready.data(), ready.size(), &timeout, nullptr);
  if (ready.back().revents != 0) take_signals();
  return monotonic_time() < deadline_;
}

void Subject::take_signals() {
  signalfd_siginfo taken[4] = {};
  if (read(pending_signals_.get(), taken, sizeof taken) <= 0) return;
  for (const signalfd_siginfo& signal : taken) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == 0 || number == SIGCHLD) continue;
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // under nohup
    withstand_repeats(number);
    deadline_ = 0;
  }
}

bool Subject::has_ended() const {
  return (child_ && child_->has_ended()) || (process_ != 0 && has_process_ended(process_));
}

std::optional<ExitStatus> Subject::finish() const {
  return child_ ? std::optional(child_->wait()) : std::nullopt;
}

}  // namespace tally
