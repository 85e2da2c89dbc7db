#include "collect/sample/subject.h"

#include <sched.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "collect/sample/clock.h"

namespace tally {

Subject::BlockedSignals::BlockedSignals(bool with_interrupts) {
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGCHLD);
  if (with_interrupts) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&blocked, number);
  }
  pending_ = Descriptor(signalfd(-1, &blocked, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!pending_) fail_with_errno("signals", "watch");
  pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
}

void Subject::BlockedSignals::restore() const { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

bool Subject::BlockedSignals::take_interrupt() const {
  signalfd_siginfo taken[4] = {};
  const ssize_t size = std::max(read(pending_.get(), taken, sizeof taken), 0L);
  return std::any_of(taken, taken + static_cast<size_t>(size) / sizeof *taken,
                     [](const signalfd_siginfo& one) { return one.ssi_signo != SIGCHLD; });
}

Subject::Subject(const SampleOptions& options)
    : options_(options), signals_(options.command.empty()) {
  if (!options.command.empty()) relay_.emplace();
}

pid_t Subject::start(const std::function<void()>& prepare) {
  if (relay_) {
    process_ = start_process(find_program(options_.command.front()), options_.command, [&] {
      if (prepare) prepare();
      descriptors_.restore();
      relay_->restore();
      signals_.restore();
    });
    relay_->pass_to(process_);
  } else if (options_.process != 0) {
    process_ = static_cast<pid_t>(options_.process);
    first_status_ = last_status_ = status_of(process_).value_or(ProcessStatus{});
  }
  if (options_.duration > 0) {
    deadline_ = sample_clock() + static_cast<uint64_t>(options_.duration * 1e9);
  }
  return process_;
}

bool Subject::wait_until(uint64_t time, std::vector<pollfd> ready) {
  const uint64_t now = sample_clock();
  const auto wait = static_cast<long>(std::max(std::min(time, deadline_.load()), now) - now);
  const timespec timeout{wait / 1'000'000'000, wait % 1'000'000'000};
  ready.push_back({signals_.descriptor(), POLLIN});
  ppoll(ready.data(), ready.size(), &timeout, nullptr);
  if (ready.back().revents != 0 && signals_.take_interrupt()) return false;
  return sample_clock() < deadline_;
}

bool Subject::process_has_ended() {
  if (relay_) {
    siginfo_t news{};
    const int failed =
        waitid(P_PID, static_cast<id_t>(process_), &news, WEXITED | WNOHANG | WNOWAIT);
    return failed != 0 || news.si_pid != 0;
  }
  if (process_ == 0) return false;
  last_status_ = status_of(process_).value_or(last_status_);  // it may be gone by the end
  return has_ended(process_);
}

void Subject::ask_for_prompt_wakeups() {
  constexpr uint64_t shortest_slice = 100'000;
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  if (attributes.policy != SCHED_OTHER) return;
  attributes.slice = shortest_slice;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

double Subject::kernel_share() const {
  const ProcessStatus last = status_of(process_).value_or(last_status_);
  const auto kernel = static_cast<double>(last.kernel_time - first_status_.kernel_time);
  const auto user = static_cast<double>(last.user_time - first_status_.user_time);
  return kernel + user > 0 ? kernel / (kernel + user) : 0;
}

ExitStatus Subject::finish() const { return relay_ ? wait_for(process_) : ExitStatus{}; }

}  // namespace tally
