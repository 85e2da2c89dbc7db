#include "collect/count/program_watch.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "base/error.h"

namespace tally {
namespace {

std::atomic<const SharedSession*> watched_session;

void on_child_change(int /*number*/) {
  const int saved_errno = errno;
  if (const SharedSession* session = watched_session) session->ring_doorbell();
  errno = saved_errno;
}

std::atomic<bool> is_asked_to_stop;
std::atomic<pid_t> stop_sender;  // 0 for the terminal, which tells the program by itself

void on_stop_request(int number, siginfo_t* info, void* /*context*/) {
  is_asked_to_stop = true;
  stop_sender = info->si_code == SI_KERNEL ? 0 : info->si_pid;
  on_child_change(number);
}

// Returns when tally is continued.
void stop_by(int number) {
  const struct sigaction by_default {};
  struct sigaction own {};
  const bool is_replaced = sigaction(number, &by_default, &own) == 0;
  raise(number);
  if (is_replaced) sigaction(number, &own, nullptr);
}

bool has_changed_state(pid_t child) {
  siginfo_t change{};
  waitid(P_PID, child, &change, WCONTINUED | WSTOPPED | WEXITED | WNOHANG | WNOWAIT);
  return change.si_pid != 0;
}

// Whether a shell with job control is waiting for us.
bool is_foreground_job(pid_t program) {
  const Descriptor terminal(open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const pid_t foreground = terminal ? tcgetpgrp(terminal.get()) : -1;
  return getpgrp() == getpid() && (foreground == getpgrp() || foreground == program);
}

}  // namespace

ProgramWatch::ProgramWatch(const SharedSession& session) {
  watched_session = &session;
  struct sigaction action {};
  action.sa_handler = on_child_change;
  action.sa_flags = SA_RESTART;
  sigaction(SIGCHLD, &action, nullptr);
  sigaction(SIGTSTP, nullptr, &previous_stop_action_);
  if (previous_stop_action_.sa_handler == SIG_IGN) return;
  action.sa_sigaction = on_stop_request;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  sigaction(SIGTSTP, &action, nullptr);
}

ProgramWatch::~ProgramWatch() {
  sigaction(SIGTSTP, &previous_stop_action_, nullptr);
  watched_session = nullptr;
}

std::optional<ExitStatus> ProgramWatch::poll(pid_t program) {
  if (const pid_t sender = stop_sender.exchange(0); sender != 0 && sender != program)
    kill(program, SIGTSTP);
  int status = 0;
  const pid_t changed = waitpid(program, &status, WNOHANG | WUNTRACED);
  if (changed < 0) fail_with_errno("the program", "wait");
  if (changed == 0) return std::nullopt;
  if (!WIFSTOPPED(status)) return ExitStatus::from_wait_status(status);
  if (is_asked_to_stop.exchange(false) || is_foreground_job(program)) {
    stop_by(WSTOPSIG(status));
    // A shell continues the whole job, and a second SIGCONT could undo its next Ctrl-Z.
    if (!has_changed_state(program)) kill(program, SIGCONT);
  }
  return std::nullopt;
}

bool has_process_ended(uint32_t pid) {
  const Descriptor file(open(fmt::format("/proc/{}/stat", pid).c_str(), O_RDONLY | O_CLOEXEC));
  char text[128];
  const ssize_t size = file ? read(file.get(), text, sizeof text) : 0;
  const std::string_view status(text, std::max<ssize_t>(size, 0));
  return status.empty() || status.substr(status.rfind(')')).starts_with(") Z");
}

}  // namespace tally
