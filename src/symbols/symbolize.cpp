#include "symbols/symbolize.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/module_symbolizer.h"
#include "symbols/perf_map.h"

namespace tally {
namespace {

bool can_stand_for(const ElfFile& binary, const Module& module) {
  return module.build_id.empty() ? base_name(binary.path()) == base_name(module.path)
                                 : binary.build_id() == module.build_id;
}

// Nothing for code that never was in a file. Throws if the file is missing or of another build.
std::optional<ElfFile> open_module(const Module& module, const std::vector<ElfFile>& offered) {
  for (const ElfFile& binary : offered) {
    if (can_stand_for(binary, module)) return binary;
  }
  if (module.path.empty() || (module.path.starts_with('[') && module.path != "[vdso]")) return {};
  try {
    ElfFile binary(module.path);
    if (can_stand_for(binary, module)) return binary;
    fail("{}: not the build that was profiled (build id {}, not {})", module.path,
         binary.build_id().empty() ? "none" : binary.build_id(), module.build_id);
  } catch (const Error&) {
    if (auto debug_file = find_by_build_id(module.build_id)) return debug_file;
    throw;
  }
}

// The last list holds those with no module.
std::vector<std::vector<LocationId>> unnamed_locations_by_module(const Profile& profile) {
  std::vector<std::vector<LocationId>> lists(profile.modules.size() + 1);
  for (const Location& location : profile.locations) {
    if (location.function) continue;
    lists[std::min(location.module.index, profile.modules.size())].push_back(
        profile.locations.id_of(location));
  }
  return lists;
}

// The file at the module's path is better if it is the same build: it may have more symbols.
const ElfFile* held_file(const Profile& profile, ModuleId id, const Naming& naming) {
  const auto held = naming.held_files.find(id);
  const Module& module = profile.modules[id];
  if (held == naming.held_files.end() || held->second.build_id() != module.build_id) return nullptr;
  const auto at_path = module.build_id.empty() ? std::nullopt : ElfFile::try_open(module.path);
  return at_path && at_path->build_id() == module.build_id ? nullptr : &held->second;
}

std::vector<std::string> name_modules(Profile& profile, const Naming& naming,
                                      bool include_unexecuted_units) {
  std::vector<std::string> warnings;
  const auto warn = [&](const std::string& message) {
    warnings.push_back(message);
    if (profile.runs.empty()) return;
    std::vector<std::string>& notes = profile.runs.begin()->notes;
    if (std::ranges::find(notes, message) == notes.end()) notes.push_back(message);
  };
  const std::vector<ElfFile> offered(naming.binaries.begin(), naming.binaries.end());
  const auto unnamed = unnamed_locations_by_module(profile);
  ProfileBuilder builder(profile);
  for (uint32_t index = 0; index < unnamed.size(); ++index) {
    ModuleJob job{.module = index < profile.modules.size() ? ModuleId{index} : ModuleId{},
                  .locations = unnamed[index],
                  .include_unexecuted_units = include_unexecuted_units,
                  .warn = warn,
                  .library_debug_budget = naming.library_debug_budget};
    const bool wants_lines = job.include_unexecuted_units && profile.find_event("instructions");
    if (job.locations.empty() && !wants_lines) continue;
    std::optional<ElfFile> binary;
    try {
      if (job.module) {
        const ElfFile* held = held_file(profile, job.module, naming);
        binary = held != nullptr ? *held : open_module(profile.modules[job.module], offered);
      }
    } catch (const Error& error) {
      warn(fmt::format("{}; {}", error.what(),
                       job.locations.empty() ? "its code that never ran is left out"
                                             : "its functions are shown by address"));
    }
    if (binary) job.binary = &*binary;
    symbolize_module(builder, job);
  }
  return warnings;
}

}  // namespace

std::vector<std::string> symbolize(Profile& profile, const Naming& naming) {
  for (const auto& [module, pid, since] : naming.perf_maps) {
    name_from_perf_map(profile, module, pid, since);
  }
  const auto is_named = [](const Location& location) { return !!location.function; };
  std::vector<std::string> warnings;
  if (!std::ranges::all_of(profile.locations, is_named)) {
    warnings = name_modules(profile, naming, false);
  }
  if (naming.afterwards) naming.afterwards(profile);
  return warnings;
}

std::vector<std::string> add_unexecuted_lines(Profile& profile, const Naming& naming) {
  return name_modules(profile, naming, true);
}

Profile describe_addresses(const Module& module, std::span<const uint64_t> addresses) {
  Profile profile;
  const ModuleId id = profile.modules.add({module.path, module.build_id});
  for (const uint64_t address : addresses) profile.locations.add({id, address});
  name_modules(profile, {}, false);
  return profile;
}

}  // namespace tally
