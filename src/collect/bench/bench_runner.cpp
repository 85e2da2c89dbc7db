#include "collect/bench/bench_runner.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/file.h"

namespace tally {
namespace {

Descriptor new_capture() {
  Descriptor file(memfd_create("tally-output", MFD_CLOEXEC));
  if (!file) fail_with_errno("the program's output", "keep");
  return file;
}

std::string captured(const Descriptor& file) {
  lseek(file.get(), 0, SEEK_SET);
  return read_all(file.get(), "the program's output");
}

// The arguments and the environment lie above the stack. Padding them to whole pages, with an even
// number of pointers, aligns the stack's buffers alike wherever and however the program is started.
void pad_environment(const std::vector<std::string>& command) {
  constexpr size_t page = 4096;
  setenv("TALLY_PADDING", "", 1);
  unsetenv("TALLY_PARITY");
  size_t words = command.size();
  for (char** entry = environ; *entry != nullptr; ++entry) ++words;
  if (words % 2 != 0) setenv("TALLY_PARITY", "", 1);
  size_t size = 0;
  for (const std::string& word : command) size += word.size() + 1 + sizeof(char*);
  for (char** entry = environ; *entry != nullptr; ++entry)
    size += std::strlen(*entry) + 1 + sizeof(char*);
  setenv("TALLY_PADDING", std::string(page - size % page, '.').c_str(), 1);
}

}  // namespace

BenchRun BenchRunner::run(std::vector<std::string> command, const BenchRequest& request) {
  recording::BenchControl& control = *std::construct_at(&series_.control());
  control.target = request.target;
  control.wanted_iterations = request.iterations;
  control.patience_seconds = request.patience_seconds;
  request.region.copy(control.region, sizeof control.region - 1);

  // What the lazy binder costs depends on all the symbols in the program.
  setenv("LD_BIND_NOW", "1", 0);
  command.insert(command.end(), request.arguments.begin(), request.arguments.end());
  pad_environment(command);
  const Descriptor output = new_capture();
  const Descriptor errors = new_capture();
  auto [status, costs] = series_.run(command, [&] {
    if (request.shows_output) return;
    dup2(output.get(), STDOUT_FILENO);
    dup2(errors.get(), STDERR_FILENO);
  });
  return {status, std::move(costs), captured(output), captured(errors)};
}

std::string describe_failure(ExitStatus status) {
  if (status.signal == 0) return fmt::format("exited with status {}", status.code);
  const char* name = sigabbrev_np(status.signal);
  return name != nullptr ? fmt::format("crashed with SIG{}", name)
                         : fmt::format("crashed with signal {}", status.signal);
}

}  // namespace tally
