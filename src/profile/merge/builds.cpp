#include "profile/merge/builds.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

bool is_pseudo_file(std::string_view path) { return path.starts_with('['); }
bool is_compiled_unit(std::string_view path) { return path.ends_with(".gcno"); }

bool is_program(std::string_view path) {
  const std::string_view name = base_name(path);
  const bool library = name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
  return !library && !is_pseudo_file(path) && !is_compiled_unit(path);
}

// old/prog and new/prog are builds of one thing, but a/util.gcno and b/util.gcno are not.
std::string name_of_build(std::string_view path) {
  return std::string(is_compiled_unit(path) ? path : base_name(path));
}

bool has_build(const Profile& profile, const std::string& id) {
  return std::ranges::any_of(profile.modules, [&](const Module& m) { return m.build_id == id; });
}

bool has_build_ids(const Profile& profile) {
  return std::ranges::any_of(profile.modules, [](const Module& m) { return !m.build_id.empty(); });
}

// The module and address of a named function that no build id vouches for.
std::optional<std::pair<std::string, uint64_t>> unvouched_place(const Profile& profile,
                                                                const Function& function) {
  if (!function.module || function.address == 0 || function.symbol.empty()) return std::nullopt;
  const Module& module = profile.modules[function.module];
  if (!module.build_id.empty() || is_pseudo_file(module.path)) return std::nullopt;
  return std::pair(module.path, function.address);
}

std::string_view abbreviated(std::string_view build_id) { return build_id.substr(0, 12); }

}  // namespace

std::optional<std::string> BuildCheck::difference(const Profile& profile) const {
  for (const auto check : {&BuildCheck::rebuilt_module, &BuildCheck::other_program,
                           &BuildCheck::moved_function, &BuildCheck::edited_source}) {
    if (auto reason = (this->*check)(profile)) return reason;
  }
  return std::nullopt;
}

void BuildCheck::remember(const Profile& profile) {
  for (const Module& module : profile.modules) {
    if (module.build_id.empty() || is_pseudo_file(module.path)) continue;
    std::vector<Build>& builds = builds_by_name_[name_of_build(module.path)];
    if (std::ranges::find(builds, module.build_id, &Build::id) == builds.end()) {
      builds.push_back({module.path, module.build_id});
    }
  }
  for (const Function& function : profile.functions) {
    if (const auto place = unvouched_place(profile, function)) {
      functions_by_place_.try_emplace(*place, function);
    }
  }
  for (const SourceFile& file : profile.files) {
    if (file.hash != 0) source_hashes_.try_emplace(file.path, file.hash);
  }
}

std::optional<std::string> BuildCheck::rebuilt_module(const Profile& profile) const {
  for (const Module& module : profile.modules) {
    const auto known = builds_by_name_.find(name_of_build(module.path));
    if (module.build_id.empty() || known == builds_by_name_.end()) continue;
    // One run may use two files of the same name.
    const auto shared = [&](const Build& build) { return has_build(profile, build.id); };
    if (std::ranges::any_of(known->second, shared)) continue;
    return fmt::format("it is of a different build: {} has {} {}, not {}", module.path,
                       is_compiled_unit(module.path) ? "stamp" : "build id",
                       abbreviated(module.build_id), abbreviated(known->second.front().id));
  }
  return std::nullopt;
}

std::optional<std::string> BuildCheck::other_program(const Profile& profile) const {
  // The ranks of one job may run different programs.
  if (std::ranges::any_of(profile.runs, [](const Run& run) { return run.rank > 0U; })) {
    return std::nullopt;
  }
  const Build* earlier = nullptr;
  for (const auto& [name, builds] : builds_by_name_) {
    for (const Build& build : builds) {
      if (!is_program(build.path)) continue;
      if (has_build(profile, build.id)) return std::nullopt;
      earlier = &build;
    }
  }
  for (const Module& module : profile.modules) {
    if (earlier != nullptr && !module.build_id.empty() && is_program(module.path)) {
      return fmt::format("it is of a different program or build: {} (build id {}), not {} ({})",
                         module.path, abbreviated(module.build_id), earlier->path,
                         abbreviated(earlier->id));
    }
  }
  return std::nullopt;
}

std::optional<std::string> BuildCheck::moved_function(const Profile& profile) const {
  for (const Function& function : profile.functions) {
    const auto place = unvouched_place(profile, function);
    const auto known = place ? functions_by_place_.find(*place) : functions_by_place_.end();
    if (!place || known == functions_by_place_.end()) continue;
    if (known->second.symbol != function.symbol || known->second.size != function.size) {
      return fmt::format("it is of a different build: {} has {} ({} bytes) at {:#x}, not {} ({})",
                         place->first, function.name, function.size, function.address,
                         known->second.name, known->second.size);
    }
  }
  return std::nullopt;
}

std::optional<std::string> BuildCheck::edited_source(const Profile& profile) const {
  if (has_build_ids(profile) && !builds_by_name_.empty()) return std::nullopt;
  for (const SourceFile& file : profile.files) {
    const auto known = source_hashes_.find(file.path);
    if (file.hash != 0 && known != source_hashes_.end() && known->second != file.hash) {
      return fmt::format("it is of a different build: {} changed between the runs", file.path);
    }
  }
  return std::nullopt;
}

}  // namespace tally
