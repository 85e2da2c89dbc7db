#include "profile/run_files.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/process.h"
#include "base/program_file.h"
#include "profile/tally_file.h"

namespace tally {
namespace {

bool has_something_to_lose(const std::string& output) {
  const std::string start = start_of_file(output);
  return !start.empty() && !is_tally_file(start);
}

void refuse_if_same(const std::string& output, const std::filesystem::path& file,
                    std::string_view what) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, file, ignored)) {
    fail("{}: will not replace it, since it is {}", output, what);
  }
}

}  // namespace

void check_spares_command(const std::string& output, const std::vector<std::string>& command) {
  if (command.empty() || !has_something_to_lose(output)) return;
  refuse_if_same(output, find_on_path(command[0]).value_or(""), "the program");
  for (const std::string& word : command) refuse_if_same(output, word, "given to the program");
}

void check_spares_code(const std::string& output, const Profile& profile,
                       const std::set<std::string>& mapped_files) {
  if (!has_something_to_lose(output)) return;
  constexpr std::string_view code = "code that was profiled";
  for (const Module& module : profile.modules) refuse_if_same(output, module.path, code);
  for (const std::string& path : mapped_files) refuse_if_same(output, path, code);
  const auto check = [&](const std::vector<std::string>& command,
                         const std::filesystem::path& folder) {
    if (command.empty()) return;
    refuse_if_same(output, folder / command[0], code);
    const auto operand =
        std::find_if(command.begin() + 1, command.end(),
                     [](const std::string& word) { return !word.starts_with('-'); });
    if (operand == command.end() || operand[-1] == "-o") return;
    refuse_if_same(output, folder / *operand, "the script or input of a program that was profiled");
  };
  for (const Run& run : profile.runs) check(run.command, run.working_directory);
  for (const Process& process : profile.processes) {
    check(process.command, process.run ? profile.runs[process.run].working_directory : "");
  }
}

}  // namespace tally
