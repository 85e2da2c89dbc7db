#include "views/names.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "analysis/lookup.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace tally {

std::string function_label(const Profile& profile, FunctionId function, bool whole) {
  if (!function) return "[unknown]";
  const Function& row = profile.functions[function];
  return whole && !row.symbol.empty() ? demangle(row.symbol) : row.name;
}

std::string relative_path(std::string_view path) {
  static const std::string here = [] {
    std::array<char, PATH_MAX> folder{};
    return getcwd(folder.data(), folder.size()) != nullptr ? std::string(folder.data()) + "/" : "";
  }();
  return std::string(path.starts_with(here) ? path.substr(here.size()) : path);
}

std::string line_label(const Profile& profile, const Position& position) {
  if (!position.file || position.line == 0) return {};
  return fmt::format("{}:{}", base_name(path_of(profile, position.file)), position.line);
}

}  // namespace tally
