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
}

ProgramWatch::~ProgramWatch() { watched_session = nullptr; }

std::optional<ExitStatus> ProgramWatch::poll(pid_t program) {
  int status = 0;
  const pid_t changed = waitpid(program, &status, WNOHANG | WUNTRACED);
  if (changed < 0) fail_with_errno("the program", "wait");
  if (changed == 0) return std::nullopt;
  if (!WIFSTOPPED(status)) return ExitStatus::from_wait_status(status);
  if (is_foreground_job(program)) {
    kill(getpid(), WSTOPSIG(status));
    kill(program, SIGCONT);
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
