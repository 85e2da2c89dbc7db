#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace tally {

// Globs of source files and of modules, which overrule the usual places. A glob matches a path, or
// any run of its folders. Of several that match, the longest decides.
struct OwnershipRules {
  std::vector<std::string> own;
  std::vector<std::string> not_own;
};

// Tells the user's own code from that of the system, of toolchains and of dependencies.
class Ownership {
public:
  Ownership(const Profile& profile, const OwnershipRules& rules);

  bool is_own(FileId file) const { return file && own_files_[file.index]; }
  // True also for system code that was inlined into own code, and for the reverse.
  bool is_own(const Location& location) const;
  // The same for each location.
  std::vector<bool> own_locations() const;

  // A stripped program is the user's too, but a nameless caller says less than the library that
  // it called.
  bool has_named_code() const;
  // Callgrind's files give code that was inlined into an own function only its header's line.
  bool is_inlined_at_unknown_line(const Location& location) const;

  // The innermost position in an own file within the location's function, or else its position.
  PositionId own_position(const Location& location) const;

private:
  void find_own_hosts();

  const Profile& profile_;
  std::vector<bool> own_files_;
  std::vector<bool> own_hosts_;  // for each function, whether what was inlined into it is own
  // For each module: whether any of its code can be own, and whether that without lines is.
  std::vector<bool> own_in_part_;
  std::vector<bool> own_without_lines_;
};

}  // namespace tally
