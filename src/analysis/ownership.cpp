#include "analysis/ownership.h"

#include <algorithm>

#include "base/text.h"

namespace tally {
namespace {

bool is_system_source(std::string_view path) {
  constexpr std::string_view starts[] = {"/usr/include/",  "/usr/local/include/", "/usr/lib",
                                         "/usr/local/go/", "/usr/share/go",       "/rustc/"};
  constexpr std::string_view parts[] = {"/include/c++/", "/lib/gcc/",         "/lib/clang/",
                                        "/sysdeps/",     "/.cargo/registry/", "/rustlib/"};
  return std::ranges::any_of(starts, [&](auto start) { return path.starts_with(start); }) ||
         std::ranges::any_of(parts, [&](auto part) { return path.find(part) != path.npos; });
}

bool is_system_library(std::string_view path) {
  if (path.starts_with('[')) return path != "[generated]";
  const bool in_system_folder = path.starts_with("/lib") || path.starts_with("/usr/lib");
  const std::string_view name = base_name(path);
  return (in_system_folder && name.find(".so") != name.npos) || name.starts_with("libc.so") ||
         name.starts_with("libstdc++.so") || name.starts_with("ld-linux");
}

}  // namespace

Ownership::Ownership(const Profile& profile)
    : profile_(profile), has_own_lines_(profile.modules.size()) {
  for (const Module& module : profile.modules)
    own_modules_.push_back(!is_system_library(module.path));
  // The sources of a system library can have any path.
  std::vector<bool> in_own_module(profile.files.size());
  const auto mark = [&](FunctionId function, FileId file) {
    if (file && is_own(profile.functions[function].module)) in_own_module[file.index] = true;
  };
  for (const Function& function : profile.functions)
    mark(profile.functions.id_of(function), function.file);
  for (const Position& position : profile.positions) mark(position.function, position.file);
  for (const LineCount& line : profile.line_counts) mark(line.function, line.file);
  for (const SourceFile& file : profile.files) {
    own_files_.push_back(in_own_module[own_files_.size()] && !is_system_source(file.path));
  }
  for (const Function& function : profile.functions) {
    if (function.module && is_own(function.file)) has_own_lines_[function.module.index] = true;
  }
}

bool Ownership::is_own(const Location& location) const {
  if (!is_own(location.module)) return false;
  if (location.position) {
    const Position& position = profile_.positions[own_position(location.position)];
    if (position.file) return is_own(position.file);
  }
  const Function& function = profile_.functions[location.function];
  if (function.file) return is_own(function.file);
  // Beside code with lines, code without any was linked in from a static library or is a stub.
  return !function.name.ends_with("@plt") &&
         !(location.module && has_own_lines_[location.module.index]);
}

PositionId Ownership::own_position(PositionId position) const {
  for (PositionId at = position; at; at = profile_.positions[at].inlined_at) {
    if (is_own(profile_.positions[at].file)) return at;
  }
  return position;
}

}  // namespace tally
