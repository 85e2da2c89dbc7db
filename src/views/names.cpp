#include "views/names.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <set>

#include "analysis/lookup.h"
#include "base/text.h"
#include "symbols/demangle.h"

namespace tally {

std::string function_label(const Profile& profile, FunctionId function, bool whole) {
  if (!function) return "[unknown]";
  const Function& row = profile.functions[function];
  const auto name_of = [whole](const auto& one) {
    return whole && !one.symbol.empty() ? demangle(one.symbol) : one.name;
  };
  if (row.aliases.empty()) return name_of(row);
  constexpr size_t longest_list = 160;
  std::set<std::string> names = {name_of(row)};
  std::string list;
  size_t left_out = 0;
  for (const FunctionAlias& alias : row.aliases) {
    const std::string name = name_of(alias);
    if (!names.insert(name).second) continue;
    if (whole || list.size() < longest_list) {
      list += (list.empty() ? "" : ", ") + name;
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) list += fmt::format(" and {} more", left_out);
  return fmt::format("{} (also {})", name_of(row), list.empty() ? "its namesake" : list);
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
