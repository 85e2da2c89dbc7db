#include "analysis/lookup.h"

#include "base/text.h"

namespace tally {

std::string_view path_of(const Profile& profile, FileId file) {
  return file ? profile.files[file].path : std::string_view();
}

std::string_view path_of(const Profile& profile, ModuleId module) {
  return module ? profile.modules[module].path : std::string_view();
}

bool matches_path(std::string glob, const std::string& path) {
  if (glob.starts_with("./")) glob.erase(0, 2);
  if (glob.ends_with('/')) glob.pop_back();
  const std::string folders = (path.starts_with('/') ? "" : "/") + path + "/";
  return glob == path || matches_glob((glob.starts_with('/') ? "" : "*/") + glob + "/*", folders);
}

Position position_at(const Profile& profile, LocationId location) {
  const PositionId position = location ? profile.locations[location].position : PositionId{};
  return position ? profile.positions[position] : Position{function_at(profile, location)};
}

Position outermost_position_at(const Profile& profile, LocationId location) {
  Position position = position_at(profile, location);
  while (position.inlined_at) position = profile.positions[position.inlined_at];
  return position;
}

ProcessId process_of(const Profile& profile, ThreadId thread) {
  return thread ? profile.threads[thread].process : ProcessId{};
}

std::optional<uint32_t> rank_of(const Profile& profile, ThreadId thread) {
  const ProcessId process = process_of(profile, thread);
  if (!process || !profile.processes[process].run) return std::nullopt;
  return profile.runs[profile.processes[process].run].rank;
}

}  // namespace tally
