#include "symbols/symbolize.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/debuginfod.h"
#include "symbols/late_names.h"
#include "symbols/module_files.h"
#include "symbols/module_symbolizer.h"
#include "symbols/perf_map.h"

namespace tally {
namespace {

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
                  .warn = warn};
    const bool adds_lines = job.include_unexecuted_units && profile.find_event("instructions");
    if (job.locations.empty() && !adds_lines) continue;
    std::optional<ModuleFiles> files;
    if (job.module) {
      const Module& module = profile.modules[job.module];
      const auto held = naming.held_files.find(job.module);
      files = find_module_files(module, offered,
                                held != naming.held_files.end() ? &held->second : nullptr);
      if (const std::string cause = files ? "" : explain_missing_files(module); !cause.empty()) {
        warn(cause + (job.locations.empty() ? "; its code that never ran is left out"
                                            : "; its functions are shown by address"));
      }
    }
    if (files) {
      job.binary = &files->binary;
      job.debug_file = files->debug_file_or_null();
      job.wants_lines = !is_system_library(*files) ||
                        files->fullest().bytes().size() <= naming.library_debug_budget;
    }
    symbolize_module(builder, job);
  }
  return warnings;
}

// For the modules that ran and have no lines, here or in the profile.
void download_what_is_missing(const Profile& profile, std::span<const ElfFile> offered) {
  std::set<ModuleId> without_lines;
  for (const Location& location : profile.locations) {
    if (location.module && location.address != 0) without_lines.insert(location.module);
  }
  for (const Location& location : profile.locations) {
    if (location.position) without_lines.erase(location.module);
  }
  for (const ModuleId id : without_lines) {
    const Module& module = profile.modules[id];
    if (module.path.starts_with('[')) continue;
    const std::optional<ModuleFiles> files = find_module_files(module, offered, nullptr);
    if (files && has_dwarf(files->fullest())) continue;
    download_debug_files(module.build_id, std::string(base_name(module.path)));
  }
}

void offer_sources(const Profile& profile) {
  for (const Position& position : profile.positions) {
    const ModuleId module = profile.functions[position.function].module;
    if (!module || !position.file || profile.modules[module].build_id.empty()) continue;
    offer_source(profile.files[position.file].path, profile.modules[module].build_id);
  }
}

}  // namespace

std::vector<std::string> symbolize(Profile& profile, const Naming& naming) {
  for (const auto& [module, pid, since] : naming.perf_maps) {
    PerfMapFile file(pid, since);
    file.read_more(true);
    name_generated_code(profile, module, file.map());
  }
  const std::vector<ElfFile> offered(naming.binaries.begin(), naming.binaries.end());
  if (may_download()) download_what_is_missing(profile, offered);
  const std::vector<ModuleId> outdated = modules_with_late_symbols(profile, offered);
  const auto is_named = [](const Location& location) { return !!location.function; };
  std::vector<std::string> warnings;
  const auto name = [&] { warnings = name_modules(profile, naming, false); };
  if (!outdated.empty()) {
    name_again(profile, outdated, name);
  } else if (!std::ranges::all_of(profile.locations, is_named)) {
    name();
  }
  if (naming.afterwards) naming.afterwards(profile);
  if (may_download()) offer_sources(profile);
  return warnings;
}

std::vector<std::string> add_unexecuted_lines(Profile& profile, const Naming& naming) {
  return name_modules(profile, naming, true);
}

std::optional<std::string> warning_of_unfit_binary(const Profile& profile,
                                                   const std::string& path) {
  const ElfFile file(path);
  const auto fits = [&](const Module& module) { return can_stand_for(file, module); };
  if (profile.modules.empty() || std::ranges::any_of(profile.modules, fits)) return std::nullopt;
  return fmt::format(
      "{}: not used, as it is not the build of any program or library in the profile", path);
}

Profile describe_addresses(const Module& module, std::span<const uint64_t> addresses) {
  Profile profile;
  const ModuleId id = profile.modules.add({module.path, module.build_id});
  for (const uint64_t address : addresses) profile.locations.add({id, address});
  name_modules(profile, {}, false);
  return profile;
}

}  // namespace tally
