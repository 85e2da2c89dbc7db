#include "base/child.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "base/file.h"
#include "base/signals.h"

namespace tally {
namespace {

// What the signal handlers share with the one Child.
std::atomic<pid_t> child_id;
std::atomic<const std::function<void()>*> news_listener;
std::atomic<bool> is_asked_to_stop;
std::atomic<int> interruption;

// A program such as `timeout` makes a group of its own, which natively would have been the job.
void signal_job(pid_t child, int number) {
  const pid_t group = getpgid(child);
  kill(group == child ? -group : child, number);
}

void on_child_change(int /*number*/, siginfo_t* /*info*/, void* /*context*/) {
  const int saved_errno = errno;
  if (const auto* listener = news_listener.load(); listener != nullptr && *listener) (*listener)();
  errno = saved_errno;
}

void relay(int number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const pid_t child = child_id;
  // The terminal signals the whole job, but tells only its session's leader of a hangup.
  const bool is_for_job = info->si_code == SI_KERNEL && number != SIGALRM &&
                          !(number == SIGHUP && getsid(0) == getpid());
  if (child > 0 && info->si_pid != child) {
    if (!is_for_job) {
      kill(child, number);
    } else if (getpgid(child) != getpgrp()) {
      signal_job(child, number);
    }
  }
  errno = saved_errno;
}

void on_interrupt(int number, siginfo_t* info, void* context) {
  if (info->si_pid != child_id) interruption = number;
  relay(number, info, context);
}

void on_stop_request(int number, siginfo_t* info, void* context) {
  is_asked_to_stop = true;
  relay(number, info, context);
  on_child_change(number, info, context);
}

// Returns when tally is continued.
void stop_by(int number) {
  const struct sigaction by_default {};
  struct sigaction own {};
  const bool is_replaced = sigaction(number, &by_default, &own) == 0;
  const BlockedSignals until_raised{number};
  raise(number);
  pthread_sigmask(SIG_UNBLOCK, &until_raised.set(), nullptr);
  if (is_replaced) sigaction(number, &own, nullptr);
}

// Its si_pid is 0 if there is no such news. The news is left to be read again.
siginfo_t news_of(pid_t child, int kinds) {
  siginfo_t news{};
  waitid(P_PID, child, &news, kinds | WNOWAIT);
  return news;
}

// Whether a shell with job control is waiting for us.
bool is_foreground_job(pid_t child) {
  const Descriptor terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const pid_t foreground = terminal ? tcgetpgrp(terminal.get()) : -1;
  return getpgrp() == getpid() && (foreground == getpgrp() || foreground == child);
}

}  // namespace

Child::Child(const std::string& path, const std::vector<std::string>& arguments,
             const std::function<void()>& prepare, std::function<void()> on_news)
    : on_news_(std::move(on_news)) {
  const BlockedSignals until_started;
  is_asked_to_stop = false;
  interruption = 0;
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) handle(number, on_interrupt);
  for (const int number : {SIGUSR1, SIGUSR2, SIGALRM}) handle(number, relay);
  handle(SIGTSTP, on_stop_request);
  handle(SIGCHLD, on_child_change);
  try {
    id_ = start_process(path, arguments, [&] {
      restore_actions();
      until_started.restore();
      if (prepare) prepare();
    });
  } catch (...) {
    restore_actions();
    throw;
  }
  child_id = id_;
  news_listener = &on_news_;
}

Child::~Child() {
  const BlockedSignals until_settled;
  child_id = 0;
  news_listener = nullptr;
  restore_actions();
  withstand_repeats(interruption);
}

void Child::handle(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction& previous = previous_actions_[number];
  sigaction(number, nullptr, &previous);
  // What tally was told to ignore, as by nohup, only the program can choose to heed.
  if (previous.sa_handler == SIG_IGN && number != SIGCHLD) handler = relay;
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(number, &action, nullptr);
}

void Child::restore_actions() const {
  for (const auto& [number, action] : previous_actions_) sigaction(number, &action, nullptr);
}

bool Child::follow_stop(int signal) {
  const pid_t child = child_id;
  if (!is_asked_to_stop.exchange(false) && !is_foreground_job(child)) return false;
  siginfo_t taken{};
  if (news_of(child, WSTOPPED | WNOHANG).si_code == CLD_STOPPED) {
    waitid(P_PID, child, &taken, WSTOPPED | WNOHANG);
  }
  stop_by(signal);
  // A shell continues the whole job, and a second SIGCONT could undo its next Ctrl-Z.
  if (news_of(child, WCONTINUED | WSTOPPED | WEXITED | WNOHANG).si_pid == 0) {
    signal_job(child, SIGCONT);
  }
  return true;
}

bool Child::has_ended() const {
  const siginfo_t news = news_of(id_, WEXITED | WSTOPPED | WNOHANG);
  if (news.si_code == CLD_STOPPED) follow_stop(news.si_status);
  return news.si_code == CLD_EXITED || news.si_code == CLD_KILLED || news.si_code == CLD_DUMPED;
}

ExitStatus Child::wait() const {
  constexpr useconds_t pause_while_stopped = 100'000;
  while (!has_ended()) {
    const bool is_stopped = news_of(id_, WSTOPPED | WNOHANG).si_pid != 0;
    if (is_stopped) {
      usleep(pause_while_stopped);
    } else if (news_of(id_, WEXITED | WSTOPPED).si_pid == 0 && errno == ECHILD) {
      break;
    }
  }
  child_id = -1;  // the id may now go to another process
  ExitStatus status = wait_for(id_);
  status.interruption = interruption;
  return status;
}

}  // namespace tally
