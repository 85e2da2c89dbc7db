#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "cli/commands.h"
#include "collect/count/shared_session.h"
#include "collect/heap/heap_session.h"

namespace tally {

int run_snapshot(const Arguments& arguments) {
  Options options("snapshot",
                  "Save the profile so far of a program that goes on running under 'tally count', "
                  "'tally sim' or 'tally heap'.");
  uint64_t process = 0;
  std::string path;
  bool quiet = false;
  options.value("pid", process, "PID", "Any process of the program, or the tally that runs it");
  options.value("-o,--output", path, "FILE", "The profile (default PID.snapshot.tally)");
  options.flag("-q,--quiet", quiet, "Do not say where it is");
  options.parse(arguments);
  if (!options.given("pid") || process > INT32_MAX)
    fail("no process given (see 'tally snapshot --help')");
  if (path.empty()) path = fmt::format("{}.snapshot.tally", process);
  check_writable(path);
  const std::string absolute = std::filesystem::absolute(path);
  if (!request_heap_snapshot(static_cast<pid_t>(process), absolute))
    request_snapshot(static_cast<pid_t>(process), absolute);
  if (!quiet) print_message("wrote " + path);
  return 0;
}

}  // namespace tally
