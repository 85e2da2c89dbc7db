#include "base/installation.h"

#include <filesystem>

#include "base/error.h"

namespace tally {

std::string_view version() { return TALLY_VERSION; }

std::string installed_path(std::string_view relative_to_prefix) {
  const auto prefix = std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  const auto path = prefix / relative_to_prefix;
  if (!std::filesystem::exists(path)) fail("{}: missing; reinstall tally", path.string());
  return path;
}

}  // namespace tally
