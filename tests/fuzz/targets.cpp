#include "targets.h"

#include <cstdlib>
#include <map>

#include "base/error.h"
#include "profile/validate.h"

namespace tally::fuzz {

Target find_target(std::string_view name) {
  static const std::map<std::string_view, Target> targets = {
      {"assembly", assembly},
      {"cache", cache_file},
      {"callgrind", [](std::string_view input) { read_as("callgrind", input); }},
      {"cfi", call_frames},
      {"cnt", count_file},
      {"elf", elf_file},
      {"folded", [](std::string_view input) { read_as("folded", input); }},
      {"gcov", gcov_files},
      {"gmon", gmon_file},
      {"go", elf_file},
      {"gperftools", [](std::string_view input) { read_as("gperftools", input); }},
      {"gperftools_heap", [](std::string_view input) { read_as("gperftools heap", input); }},
      {"jitdump", jitdump},
      {"maps", memory_maps},
      {"massif", [](std::string_view input) { read_as("massif", input); }},
      {"names", names},
      {"perf_data", [](std::string_view input) { read_as("perf.data", input); }},
      {"perf_script", [](std::string_view input) { read_as("perf script", input); }},
      {"pprof", [](std::string_view input) { read_as("pprof", input); }},
      {"tally", tally_file},
  };
  if (!targets.contains(name)) fail("{}: no such fuzz target", name);
  return targets.at(name);
}

void run(Target target, std::string_view input) {
  try {
    target(input);
  } catch (const Error&) {
    return;
  }
}

// An Error cannot leave a noexcept function, so it ends the process with its message.
void check_valid(const Profile& profile) {
  [&]() noexcept { validate("result", profile); }();
}

}  // namespace tally::fuzz
