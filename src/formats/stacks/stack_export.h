#pragma once

#include <optional>
#include <vector>

#include "formats/formats.h"

namespace tally {

// A profile in which `events` have stacks. If they must be estimated from arcs, it is a copy, and
// there is a warning.
class WithStacks {
public:
  WithStacks(const Profile& profile, const std::vector<size_t>& events, const WarningHandler& warn);

  const Profile& profile() const { return copy_ ? *copy_ : original_; }

private:
  const Profile& original_;
  std::optional<Profile> copy_;
};

// Throws if the profile has no events.
size_t exported_event(const Profile& profile, const ExportOptions& options);

// The frames of a location, from the innermost inlined one to the function of the binary.
std::vector<Position> frames_at(const Profile& profile, const Location& location);

}  // namespace tally
