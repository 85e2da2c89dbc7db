#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace tally {

// The function's short name or, if `whole`, its full signature. Those of its aliases follow.
std::string function_label(const Profile& profile, FunctionId function, bool whole = false);

// The path from the current folder, if it lies below it.
std::string relative_path(std::string_view path);

// "work.c:12"; empty without a line.
std::string line_label(const Profile& profile, const Position& position);

}  // namespace tally
