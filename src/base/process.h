#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tally {

// How a process ended.
struct ExitStatus {
  int code = 0;
  int signal = 0;        // not zero if a signal ended it
  int interruption = 0;  // the signal that asked tally to finish while it ran, if any

  static ExitStatus from_wait_status(int status);
  bool succeeded() const { return code == 0 && signal == 0; }
  // Whether someone wanted it to end, and so wants no further run.
  bool was_interrupted() const;
  int as_shell_reports() const { return signal != 0 ? 128 + signal : code; }
};

// Searches PATH as execvp does, unless the name has a slash.
std::optional<std::string> find_on_path(const std::string& name);

// As find_on_path, but throws the LaunchError that says why the program cannot be run.
std::string find_program(const std::string& name);

// A null-terminated array for exec. It points into `words`.
std::vector<char*> c_strings(const std::vector<std::string>& words);

// Starts `path` with `arguments` as its whole argv. `prepare` runs in the child before the exec.
// Throws LaunchError if the exec fails.
pid_t start_process(const std::string& path, const std::vector<std::string>& arguments,
                    const std::function<void()>& prepare = {});
ExitStatus wait_for(pid_t process);

// Runs a command to its end, with our standard streams.
ExitStatus run_command(const std::vector<std::string>& command,
                       const std::function<void()>& prepare = {});

struct CommandOutput {
  ExitStatus status;
  std::string output;
  std::string errors;
};
CommandOutput capture_command(const std::vector<std::string>& command, std::string_view input = {});

// Ends this process in the same way, by the same signal if there was one, but with no core dump.
[[noreturn]] void exit_like(ExitStatus status);

}  // namespace tally
