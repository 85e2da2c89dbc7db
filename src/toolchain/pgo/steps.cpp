#include "toolchain/pgo/steps.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/child.h"
#include "base/error.h"
#include "base/installation.h"

namespace tally::pgo {
namespace {

void redirect_stream(int descriptor, const char* path, int flags) {
  dup2(open(path, flags | O_CLOEXEC, 0666), descriptor);
}

}  // namespace

std::vector<std::string> shell(const std::string& command) { return {"/bin/sh", "-c", command}; }

std::vector<std::string> counted(const std::string& command, const std::string& profile) {
  return {
      installed_path("bin/tally"), "count", "-q", "-o", profile, "--", "/bin/sh", "-c", command};
}

ExitStatus run_step(const Step& step) {
  const Child child(find_program(step.command.front()), step.command, [&] {
    for (const auto& [name, value] : step.environment) setenv(name.c_str(), value.c_str(), 1);
    if (step.output.empty()) return;
    redirect_stream(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect_stream(STDOUT_FILENO, step.output.c_str(), O_WRONLY | O_CREAT | O_TRUNC);
    redirect_stream(STDERR_FILENO, "/dev/null", O_WRONLY);
  });
  const ExitStatus status = child.wait();
  if (status.was_interrupted()) fail("interrupted during '{}'", step.command.back());
  return status;
}

std::string ending_of(ExitStatus status) {
  return status.signal != 0 ? fmt::format("was killed by signal {}", status.signal)
                            : fmt::format("exited with status {}", status.code);
}

}  // namespace tally::pgo
