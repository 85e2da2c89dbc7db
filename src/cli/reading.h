#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "formats/formats.h"
#include "profile/profile.h"

namespace tally {

// What the reading commands share: the options that say which part of a profile to look at.
class Reading {
public:
  explicit Reading(Options& options);

  // The selected part of the merged files or, with none, of the newest profile here.
  Profile load(std::vector<std::string> paths) const;

  // The events to show, the main one first.
  std::vector<size_t> events(const Profile& profile) const;
  const std::string& binary() const { return load_.binary; }

private:
  LoadOptions load_;
  std::vector<std::string> events_;
};

}  // namespace tally
