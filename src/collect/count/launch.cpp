#include "collect/count/launch.h"

#include <fcntl.h>
#include <sys/personality.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"
#include "base/program_file.h"
#include "processor/extensions.h"

namespace tally {

using recording::Obstacle;

namespace {

// Shells and env give such a file to /bin/sh.
bool is_script_without_interpreter(const std::string& path) {
  return access(path.c_str(), R_OK) == 0 && !is_program_file(path) &&
         start_of_file(path).find('\0') == std::string::npos;
}

void check_repeatable() {
  if (!processor::has_x86_64_v3()) {
    fail("--repeatable needs a processor that has x86-64-v3");
  }
  const int current = personality(0xffffffff);
  if (personality(current | ADDR_NO_RANDOMIZE) < 0) {
    fail_with_errno("--repeatable", "switch off address randomisation");
  }
  personality(current);
}

// In the child. See engine/process/exec.h for what the positions say.
[[noreturn]] void become_engine(const SharedSession& session, char* const* arguments) {
  if (session->settings.is_repeatable) personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  if (!session.can_count()) session.run_natively(arguments);
  const int engine = open(session->engine_path, O_RDONLY);
  lseek(engine, session.file(), SEEK_SET);
  lseek(session.file(), offsetof(recording::Session, launch), SEEK_SET);
  fcntl(session.file(), F_SETFD, 0);
  execveat(engine, "", arguments, environ, AT_EMPTY_PATH);
  session->launch_obstacle = Obstacle::system_error;
  session->launch_error = errno;
  _exit(LaunchError::cannot_run);
}

}  // namespace

Child launch_engine(const SharedSession& session, std::vector<std::string> command,
                    const std::function<void()>& prepare) {
  if (session->settings.is_repeatable) check_repeatable();
  std::string path = find_program(command.at(0));
  if (is_script_without_interpreter(path)) {
    command[0] = std::exchange(path, "/bin/sh");
    command.insert(command.begin(), path);
  }
  set_text(session->launch, path);
  session->launch.request = recording::Request::launch;
  const std::vector<char*> arguments = c_strings(command);
  return {path, command,
          [&] {
            if (prepare) prepare();
            become_engine(session, arguments.data());
          },
          [&session] { session.ring_doorbell(); }};
}

void check_launch(const SharedSession& session, const CountOptions& options) {
  const Obstacle obstacle = session->launch_obstacle;
  if (obstacle == Obstacle::none) return;
  throw LaunchError(
      obstacle == Obstacle::lacks_interpreter ? LaunchError::not_found : LaunchError::cannot_run,
      fmt::format("{}: cannot run: {}", options.command[0],
                  describe_obstacle(obstacle, session->launch_error)));
}

std::string describe_obstacle(Obstacle obstacle, int error) {
  switch (obstacle) {
    case Obstacle::unknown_format:
      return "it is neither an x86-64 ELF program nor a script";
    case Obstacle::is_32_bit:
      return "it is a 32-bit program, and tally counts only 64-bit ones";
    case Obstacle::is_foreign:
      return "it is for another architecture than x86-64";
    case Obstacle::is_setuid:
      return "it is setuid or setgid, and would lose its privileges";
    case Obstacle::is_unreadable:
      return "it is not readable";
    case Obstacle::is_damaged:
      return "it is a damaged ELF file, or not a program";
    case Obstacle::lacks_interpreter:
      return "its interpreter or dynamic loader was not found";
    case Obstacle::session_unreachable:
      return "its process can no longer reach tally through /proc";
    default:
      return error != 0 ? std::strerror(error) : "the engine could not open it";
  }
}

}  // namespace tally
