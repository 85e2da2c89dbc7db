#include "analysis/ownership.h"

#include <algorithm>
#include <optional>
#include <set>

#include "analysis/lookup.h"
#include "base/text.h"
#include "profile/markers.h"

namespace tally {
namespace {

bool is_toolchain_path(std::string_view path) {
  constexpr std::string_view starts[] = {"/usr/include/",  "/usr/local/include/", "/usr/lib",
                                         "/usr/local/go/", "/usr/share/go",       "/rustc/",
                                         "/usr/src/rustc", "/rust/deps/"};
  constexpr std::string_view parts[] = {
      "/include/c++/",      "/lib/gcc/",          "/lib64/gcc/",   "/lib/clang/",
      "/sysdeps/",          "/libstdc++-v3/",     "/libgcc/",      "/libgfortran/",
      "/rustlib/",          "/.rustup/",          "/sysroot/usr/", "/library/std/src/",
      "/library/core/src/", "/library/alloc/src/"};
  return std::ranges::any_of(starts, [&](auto start) { return path.starts_with(start); }) ||
         std::ranges::any_of(parts, [&](auto part) { return path.find(part) != path.npos; });
}

// Where package managers and builds put the code of others. The user's own project can lie in such
// a folder too, so one that holds the run's working directory does not count.
bool is_dependency_path(std::string_view relative_or_absolute, std::string_view working_directory) {
  constexpr std::string_view folders[] = {
      "/_deps/",           "/third_party/",    "/third-party/", "/thirdparty/", "/3rdparty/",
      "/vendor/",          "/.conan/",         "/.conan2/",     "/vcpkg/",      "/vcpkg_installed/",
      "/.cargo/registry/", "/cargo/registry/", "/.cargo/git/",  "/pkg/mod/",    "/node_modules/",
      "/site-packages/",   "/dist-packages/",  "/nix/store/"};
  const std::string path =
      (relative_or_absolute.starts_with('/') ? "" : "/") + std::string(relative_or_absolute);
  const std::string here = std::string(working_directory) + "/";
  return std::ranges::any_of(folders, [&](std::string_view folder) {
    const size_t start = path.rfind(folder);
    return start != path.npos && !here.starts_with(path.substr(0, start + folder.size()));
  });
}

bool is_library(std::string_view path) { return base_name(path).find(".so") != path.npos; }

bool is_system_module(std::string_view path, std::string_view working_directory) {
  if (path.starts_with('[')) return path != generated_module;
  constexpr std::string_view runtimes[] = {"libc.so",        "libm.so",     "libstdc++.so",
                                           "libc++.so",      "libgcc_s.so", "libgomp.so",
                                           "libgfortran.so", "ld-linux",    "ld-musl"};
  if (std::ranges::any_of(runtimes, [&](auto name) { return base_name(path).starts_with(name); }))
    return true;
  return is_library(path) && (path.starts_with("/lib") || is_toolchain_path(path) ||
                              is_dependency_path(path, working_directory));
}

std::string_view outer_scope(std::string_view name) {
  const size_t end = name.find("::");
  return end == name.npos ? "" : name.substr(0, end);
}

// The standard libraries' shells around a thread's function or another closure.
bool only_invokes(std::string_view name) {
  constexpr std::string_view shells[] = {"::_M_run", "::_M_invoke", "::__thread_proxy",
                                         "::call_once", "::__rust_begin_short_backtrace"};
  return std::ranges::any_of(shells, [&](auto shell) { return name.find(shell) != name.npos; });
}

std::optional<bool> verdict_on(const std::string& path, const OwnershipRules& rules) {
  std::optional<bool> verdict;
  size_t longest = 0;
  for (const bool is_own : {true, false}) {
    for (const std::string& glob : is_own ? rules.own : rules.not_own) {
      if (glob.size() < longest || !matches_path(glob, path)) continue;
      longest = glob.size();
      verdict = is_own;
    }
  }
  return verdict;
}

}  // namespace

Ownership::Ownership(const Profile& profile, const OwnershipRules& rules)
    : profile_(profile), own_files_(profile.files.size()) {
  const std::string_view here =
      profile.runs.empty() ? std::string_view() : profile.runs.begin()->working_directory;
  for (const Module& module : profile.modules) {
    own_without_lines_.push_back(
        verdict_on(module.path, rules).value_or(!is_system_module(module.path, here)));
  }
  // The sources of a system library can have any path.
  std::vector<bool> in_own_module(profile.files.size());
  const auto mark = [&](FunctionId function, FileId file) {
    const ModuleId module = profile.functions[function].module;
    if (file && (!module || own_without_lines_[module.index])) in_own_module[file.index] = true;
  };
  for (const Function& function : profile.functions)
    mark(profile.functions.id_of(function), function.file);
  for (const Position& position : profile.positions) mark(position.function, position.file);
  for (const LineCount& line : profile.line_counts) mark(line.function, line.file);

  // If all the program is in a folder for dependencies, that is where the user works.
  for (const bool has_dependencies : {true, false}) {
    for (uint32_t file = 0; file < own_files_.size(); ++file) {
      const std::string& path = profile.files[{file}].path;
      own_files_[file] = verdict_on(path, rules)
                             .value_or(in_own_module[file] && !is_toolchain_path(path) &&
                                       !(has_dependencies && is_dependency_path(path, here)));
    }
    if (std::ranges::count(own_files_, true) > 0) break;
  }
  own_in_part_ = own_without_lines_;
  std::vector<bool> is_claimed;
  for (const SourceFile& file : profile.files)
    is_claimed.push_back(verdict_on(file.path, rules) == true);
  // Beside code with lines, code without any was linked in from a static library or is a stub.
  for (const Function& function : profile.functions) {
    if (!function.module || !is_own(function.file)) continue;
    own_without_lines_[function.module.index] = false;
    if (is_claimed[function.file.index]) own_in_part_[function.module.index] = true;
  }
  find_own_hosts();
}

// In Callgrind's files a function's file is only that of its first instruction. One that has own
// lines, not known to be inlined, is therefore judged by its name.
void Ownership::find_own_hosts() {
  std::set<std::string_view> own_scopes = {""};
  for (const Function& function : profile_.functions) {
    own_hosts_.push_back(is_own(function.file));
    if (own_hosts_.back()) own_scopes.insert(outer_scope(function.name));
  }
  own_scopes.erase("std");
  for (const Position& position : profile_.positions) {
    const Function& function = profile_.functions[position.function];
    if (position.inlined_at || !function.file || !is_own(position.file)) continue;
    if (own_scopes.contains(outer_scope(function.name)) || only_invokes(function.name))
      own_hosts_[position.function.index] = true;
  }
}

bool Ownership::is_own(const Location& location) const {
  if (location.module && !own_in_part_[location.module.index]) return false;
  if (is_inlined_at_unknown_line(location)) return true;
  const PositionId position = own_position(location);
  if (position && profile_.positions[position].file)
    return is_own(profile_.positions[position].file);
  const Function& function = profile_.functions[location.function];
  if (function.file) return is_own(function.file);
  // Valgrind gives a PLT stub neither a name nor a module.
  const bool is_stub =
      function.name.ends_with("@plt") ||
      (!location.module && !profile_.modules.empty() && function.name.starts_with("0x"));
  return !is_stub && (!location.module || own_without_lines_[location.module.index]);
}

bool Ownership::is_inlined_at_unknown_line(const Location& location) const {
  if (!location.position || !own_hosts_[location.function.index]) return false;
  const Position& position = profile_.positions[location.position];
  return !position.inlined_at && position.file && !is_own(position.file);
}

std::vector<bool> Ownership::own_locations() const {
  std::vector<bool> own;
  for (const Location& location : profile_.locations) own.push_back(is_own(location));
  return own;
}

bool Ownership::has_named_code() const {
  return std::ranges::any_of(profile_.locations, [&](const Location& location) {
    const Function& function = profile_.functions[location.function];
    return (function.file || function.name == "main") && is_own(location);
  });
}

PositionId Ownership::own_position(const Location& location) const {
  for (PositionId at = location.position; at; at = profile_.positions[at].inlined_at) {
    if (is_own(profile_.positions[at].file)) return at;
    if (profile_.positions[at].function == location.function) break;
  }
  return location.position;
}

}  // namespace tally
