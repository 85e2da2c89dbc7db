#include "base/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

namespace tally {
namespace {

std::vector<std::string> candidate_paths(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) return {name};
  const char* path = std::getenv("PATH");
  std::vector<std::string> candidates;
  for (const auto folder : split(path != nullptr ? path : "/bin:/usr/bin", ':')) {
    candidates.push_back(fmt::format("{}/{}", folder.empty() ? "." : folder, name));
  }
  return candidates;
}

bool is_executable_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

Descriptor memory_file(std::string_view contents = {}) {
  Descriptor file(memfd_create("tally", MFD_CLOEXEC));
  if (!file) fail_with_errno("memory file", "create");
  write_all(file.get(), contents, "memory file");
  lseek(file.get(), 0, SEEK_SET);
  return file;
}

std::string contents_of(const Descriptor& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), "memory file");
}

}  // namespace

ExitStatus ExitStatus::from_wait_status(int status) {
  if (WIFSIGNALED(status)) return {.signal = WTERMSIG(status)};
  return {.code = WEXITSTATUS(status)};
}

bool ExitStatus::was_interrupted() const {
  const int number = as_shell_reports() - 128;
  return interruption != 0 || number == SIGINT || number == SIGTERM || number == SIGHUP ||
         number == SIGQUIT;
}

std::optional<std::string> find_on_path(const std::string& name) {
  for (const auto& path : candidate_paths(name)) {
    if (is_executable_file(path)) return path;
  }
  return std::nullopt;
}

std::string find_program(const std::string& name) {
  if (auto path = find_on_path(name)) return *path;
  for (const auto& path : candidate_paths(name)) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) continue;
    const char* cause = S_ISDIR(status.st_mode) ? "it is a folder" : "it is not executable";
    throw LaunchError(LaunchError::cannot_run, fmt::format("{}: cannot run: {}", path, cause));
  }
  throw LaunchError(LaunchError::not_found, fmt::format("{}: program not found", name));
}

std::vector<char*> c_strings(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const auto& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

pid_t start_process(const std::string& path, const std::vector<std::string>& arguments,
                    const std::function<void()>& prepare) {
  const auto argv = c_strings(arguments);
  int ends[2];  // carries the errno of a failed exec; a successful one closes it
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno(path, "start");
  const Descriptor read_end(ends[0]);
  Descriptor write_end(ends[1]);
  const pid_t child = fork();
  if (child < 0) fail_with_errno(path, "start");
  if (child == 0) {
    if (prepare) prepare();
    execvp(path.c_str(), argv.data());
    const int error = errno;
    _exit(write(write_end.get(), &error, sizeof error) < 0 ? LaunchError::cannot_run : 1);
  }
  write_end = Descriptor();
  int error = 0;
  if (TEMP_FAILURE_RETRY(read(read_end.get(), &error, sizeof error)) <= 0) return child;
  // Another thread of tally's may be tracing it, and this one could take its stop for its end.
  kill(child, SIGKILL);
  wait_for(child);
  throw LaunchError(error == ENOENT ? LaunchError::not_found : LaunchError::cannot_run,
                    fmt::format("{}: cannot run: {}", path, std::strerror(error)));
}

ExitStatus wait_for(pid_t process) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(process, &status, 0)) < 0) {
    fail_with_errno(fmt::format("process {}", process), "wait");
  }
  return ExitStatus::from_wait_status(status);
}

ExitStatus run_command(const std::vector<std::string>& command,
                       const std::function<void()>& prepare) {
  return wait_for(start_process(find_program(command.at(0)), command, prepare));
}

CommandOutput capture_command(const std::vector<std::string>& command, std::string_view input) {
  const Descriptor streams[] = {memory_file(input), memory_file(), memory_file()};
  const ExitStatus status = run_command(command, [&] {
    for (int number = 0; number < 3; ++number) dup2(streams[number].get(), number);
  });
  return {status, contents_of(streams[STDOUT_FILENO]), contents_of(streams[STDERR_FILENO])};
}

void exit_like(ExitStatus status) {
  std::fflush(nullptr);
  if (status.signal != 0) {
    prctl(PR_SET_DUMPABLE, 0);
    std::signal(status.signal, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, status.signal);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    kill(getpid(), status.signal);
  }
  _exit(status.as_shell_reports());
}

}  // namespace tally
