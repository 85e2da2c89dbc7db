#pragma once

#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Tells the user's own code from that of the system's libraries, headers and language runtimes.
class Ownership {
public:
  explicit Ownership(const Profile& profile);

  bool is_own(FileId file) const { return file && own_files_[file.index]; }
  bool is_own(ModuleId module) const { return !module || own_modules_[module.index]; }
  // True also for system code that was inlined into own code.
  bool is_own(const Location& location) const;

  // The innermost position of the chain that is in an own file, or else the position itself.
  PositionId own_position(PositionId position) const;

private:
  const Profile& profile_;
  std::vector<bool> own_files_;
  std::vector<bool> own_modules_;
  std::vector<bool> has_own_lines_;  // for each module
};

}  // namespace tally
