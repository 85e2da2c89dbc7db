#pragma once

// Ways from one table of a profile to another that allow for missing links.

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace tally {

inline FunctionId function_at(const Profile& profile, LocationId location) {
  return location ? profile.locations[location].function : FunctionId{};
}

// Where the stack's innermost frame was called from; none for a root.
inline LocationId site_of(const Profile& profile, StackId stack) {
  const StackId caller = profile.stacks[stack].caller;
  return caller ? profile.stacks[caller].location : LocationId{};
}

// Empty if unknown.
std::string_view path_of(const Profile& profile, FileId file);
std::string_view path_of(const Profile& profile, ModuleId module);

// Whether the glob matches the path or a run of its parts: "net", "net/*.c" and "src/net/" all
// match
// "/app/src/net/dns.c".
bool matches_path(std::string glob, const std::string& path);

// The innermost source line; its file is none without line information.
Position position_at(const Profile& profile, LocationId location);
// The line in the function of the binary: for inlined code, that of the outermost call.
Position outermost_position_at(const Profile& profile, LocationId location);

ProcessId process_of(const Profile& profile, ThreadId thread);
std::optional<uint32_t> rank_of(const Profile& profile, ThreadId thread);

}  // namespace tally
