#include "formats/feedback/targets.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tally {
namespace {

bool is_build_of(const ElfFile& binary, const Module& module) {
  return module.build_id.empty() ? base_name(binary.path()) == base_name(module.path)
                                 : binary.build_id() == module.build_id;
}

bool belongs_to_system(std::string_view path) {
  constexpr std::string_view folders[] = {"[", "/bin/", "/lib", "/sbin/", "/usr/bin/", "/usr/lib"};
  return std::ranges::any_of(folders, [&](auto folder) { return path.starts_with(folder); });
}

Target named_target(const Profile& profile, const ElfFile& binary) {
  for (const Module& module : profile.modules) {
    if (is_build_of(binary, module)) return {profile.modules.id_of(module), binary};
  }
  for (const Module& module : profile.modules) {
    if (base_name(module.path) != base_name(binary.path())) continue;
    fail("{}: the profile is of another build of it (build id {}, not {})", binary.path(),
         module.build_id, binary.build_id().empty() ? "none" : binary.build_id());
  }
  fail("{}: the profile is of another binary; none of its modules has this build id",
       binary.path());
}

}  // namespace

std::vector<Target> feedback_targets(const Profile& profile, const std::string& binary) {
  if (!binary.empty()) return {named_target(profile, ElfFile(binary))};
  std::vector<Target> targets;
  for (const Module& module : profile.modules) {
    if (belongs_to_system(module.path)) continue;
    std::optional<ElfFile> file = ElfFile::try_open(module.path);
    if (file && !is_build_of(*file, module)) file.reset();
    targets.push_back({profile.modules.id_of(module), std::move(file)});
  }
  if (targets.empty()) fail("the profile holds only the system's code: name yours with --binary");
  return targets;
}

bool is_in_targets(const std::vector<Target>& targets, ModuleId module) {
  return std::ranges::find(targets, module, &Target::module) != targets.end();
}

}  // namespace tally
