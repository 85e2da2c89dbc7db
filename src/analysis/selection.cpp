#include "analysis/selection.h"

#include <algorithm>

#include "analysis/row_edits.h"
#include "base/text.h"

namespace tally {

std::vector<bool> files_matching(const Profile& profile, const std::vector<std::string>& globs) {
  std::vector<bool> matches;
  for (const SourceFile& file : profile.files) {
    matches.push_back(std::ranges::any_of(globs, [&](const std::string& glob) {
      return matches_glob(glob, file.path) || matches_glob("*/" + glob, file.path);
    }));
  }
  return matches;
}

void keep_threads(Profile& profile, const std::function<bool(const Thread&)>& keep) {
  std::vector<bool> kept;
  for (const Thread& thread : profile.threads) kept.push_back(keep(thread));
  if (std::ranges::count(kept, false) == 0) return;
  const auto is_kept = [&](const auto& key) { return key.thread && kept[key.thread.index]; };
  keep_rows(profile.self_costs, is_kept);
  keep_rows(profile.arcs, is_kept);
  keep_rows(profile.region_costs, is_kept);
  keep_stack_costs(profile, is_kept);
  profile.line_counts.clear();
  profile.branches.clear();
  profile.call_durations.clear();
  profile.rank_spreads.clear();
}

void add_note(Profile& profile, std::string note) {
  if (profile.runs.empty()) profile.runs.add({});
  profile.runs.begin()->notes.push_back(std::move(note));
}

}  // namespace tally
