#pragma once

// Frames of sampled stacks that stand for something other than a function.

#include <string>
#include <string_view>

#include "profile/profile_builder.h"

namespace tally {

constexpr std::string_view cut_stack_marker = "[cut stack]";  // in place of the outer frames
constexpr std::string_view kernel_marker = "[kernel]";
constexpr std::string_view no_cpu_marker = "[waiting for a CPU]";
constexpr std::string_view unknown_marker = "[unknown]";

inline LocationId marker_location(ProfileBuilder& builder, std::string_view name,
                                  ModuleId module = {}) {
  const FunctionId function = builder.function({.name = std::string(name), .module = module});
  return builder.location({.module = module, .function = function});
}

}  // namespace tally
