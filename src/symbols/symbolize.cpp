#include "symbols/symbolize.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/module_symbolizer.h"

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

void warn_and_note(Profile& profile, const std::string& message) {
  warn("{}", message);
  if (profile.runs.empty()) return;
  std::vector<std::string>& notes = profile.runs.begin()->notes;
  if (std::ranges::find(notes, message) == notes.end()) notes.push_back(message);
}

}  // namespace

void symbolize(Profile& profile, const SymbolizeOptions& options) {
  const std::vector<ElfFile> offered(options.binaries.begin(), options.binaries.end());
  const auto unnamed = unnamed_locations_by_module(profile);
  ProfileBuilder builder(profile);
  for (uint32_t index = 0; index < unnamed.size(); ++index) {
    ModuleJob job{.module = index < profile.modules.size() ? ModuleId{index} : ModuleId{},
                  .locations = unnamed[index],
                  .include_unexecuted_units = options.include_unexecuted_units,
                  .warn = [&](const std::string& message) { warn_and_note(profile, message); },
                  .library_debug_budget = options.library_debug_budget};
    const bool wants_lines = job.include_unexecuted_units && profile.find_event("instructions");
    if (job.locations.empty() && !wants_lines) continue;
    std::optional<ElfFile> binary;
    try {
      if (job.module) binary = open_module(profile.modules[job.module], offered);
    } catch (const Error& error) {
      job.warn(fmt::format("{}; {}", error.what(),
                           job.locations.empty() ? "its code that never ran is left out"
                                                 : "its functions are shown by address"));
    }
    if (binary) job.binary = &*binary;
    symbolize_module(builder, job);
  }
}

}  // namespace tally
