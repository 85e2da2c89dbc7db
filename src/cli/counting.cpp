#include "cli/counting.h"

#include "base/error.h"

namespace tally {

void add_warnings(Profile& profile, const std::vector<std::string>& warnings,
                  const Recording& recording) {
  std::vector<std::string>& notes = profile.runs.begin()->notes;
  notes.insert(notes.end(), warnings.begin(), warnings.end());
  if (!recording.quiet()) return;
  for (const std::string& warning : warnings) warn("{}", warning);
}

void note_counting_mode(Profile& profile, const EventChoice& events) {
  if (!events.leaves_out_kernel) return;
  Run& run = *profile.runs.begin();
  run.settings["counted_modes"] = "user";
  run.notes.emplace_back(
      "Counts leave out what happened in the kernel, which needs kernel.perf_event_paranoid=1 or "
      "root; clocks include it.");
}

}  // namespace tally
