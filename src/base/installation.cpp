#include "base/installation.h"

#include <filesystem>
#include <map>

#include "base/error.h"

namespace tally {

std::string own_executable() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

std::string_view version() { return TALLY_VERSION; }

std::string installed_path(std::string_view relative_to_prefix) {
  // Those who build tally may rename the top folders. These ways to them start at its own.
  const std::map<std::string_view, std::string_view> ways = {
      {"bin", "."}, {"lib", TALLY_LIB}, {"libexec", TALLY_LIBEXEC}};
  const size_t slash = relative_to_prefix.find('/');
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path() /
                      ways.at(relative_to_prefix.substr(0, slash));
  const auto path = (folder / relative_to_prefix.substr(slash + 1)).lexically_normal();
  if (!std::filesystem::exists(path)) fail("{}: missing; reinstall tally", path.string());
  return path;
}

}  // namespace tally
