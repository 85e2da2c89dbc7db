#pragma once

// Frames that stand for something other than a function.

#include <algorithm>
#include <string>
#include <string_view>

#include "profile/profile_builder.h"

namespace tally {

constexpr std::string_view cut_stack_marker = "[cut stack]";  // in place of the outer frames
constexpr std::string_view kernel_marker = "[kernel]";
constexpr std::string_view no_cpu_marker = "[waiting for a CPU]";
// Generated code has no function bounds, so jumps between its functions cannot be followed.
constexpr std::string_view unseen_jumps_marker = "[jumps in generated code]";
constexpr std::string_view unknown_marker = "[unknown]";
constexpr std::string_view generated_module = "[generated]";

inline LocationId marker_location(ProfileBuilder& builder, std::string_view name,
                                  ModuleId module = {}) {
  const FunctionId function = builder.function({.name = std::string(name), .module = module});
  return builder.location({.module = module, .function = function});
}

inline bool has_generated_code(const Profile& profile) {
  return std::ranges::count(profile.modules, generated_module, &Module::path) > 0;
}

}  // namespace tally
