#include "cli/reading.h"

#include "analysis/events.h"

namespace tally {

Reading::Reading(Options& options) {
  options.value("-e,--event", events_, "NAME,...", "The events, the main one first, or 'all'");
  options.value("--binary", load_.binary, "PROGRAM", "The program, for files that do not name it");
}

Profile Reading::load(std::vector<std::string> paths) const {
  if (paths.empty()) paths.push_back(newest_profile());
  return load_profiles(paths, load_);
}

std::vector<size_t> Reading::events(const Profile& profile) const {
  return choose_events(profile, events_);
}

}  // namespace tally
