#include "formats/stacks/stack_export.h"

#include <algorithm>

#include "analysis/estimated_stacks.h"
#include "analysis/inclusive.h"
#include "analysis/selection.h"
#include "base/error.h"

namespace tally {

WithStacks::WithStacks(const Profile& profile, const std::vector<size_t>& events,
                       const WarningHandler& warn)
    : original_(profile) {
  const std::vector<InclusiveSource> sources = inclusive_sources(profile);
  const auto any_from = [&](InclusiveSource source) {
    return std::ranges::any_of(events, [&](size_t event) { return sources[event] == source; });
  };
  if (!any_from(InclusiveSource::arcs) && !any_from(InclusiveSource::none)) return;
  estimate_stacks(copy_.emplace(profile), events);
  if (!any_from(InclusiveSource::arcs)) return;
  const std::string message = "the stacks are estimated from call arcs; self costs are unchanged";
  warn(message);
  add_note(*copy_, message);
}

size_t exported_event(const Profile& profile, const ExportOptions& options) {
  if (options.event >= profile.events.size()) fail("this profile has no costs to export");
  return options.event;
}

std::vector<Position> frames_at(const Profile& profile, const Location& location) {
  std::vector<Position> frames;
  for (PositionId id = location.position; id; id = frames.back().inlined_at) {
    frames.push_back(profile.positions[id]);
  }
  if (frames.empty()) frames.emplace_back();
  frames.back().function = location.function;
  return frames;
}

}  // namespace tally
