#include "profile/merge.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/error.h"
#include "profile/merge/builds.h"
#include "profile/merge/join.h"
#include "profile/merge/sum.h"

namespace tally {

struct Merger::State {
  MergeOptions options;
  WarningHandler warn;
  BuildCheck builds;
  bool has_benchmarks = false;
  std::list<ProfileSum> sums;
  std::set<std::tuple<uint64_t, uint64_t, std::optional<uint32_t>, std::string>> runs;

  // As when a pattern also matches the output of an earlier merge.
  bool repeats_a_run(const Profile& profile) {
    bool repeats = false;
    for (const Run& run : profile.runs) {
      if (run.start_time == 0) continue;
      repeats |= !runs.emplace(run.start_time, run.wall_time, run.rank, run.collector).second;
    }
    return repeats;
  }
};

Merger::Merger(MergeOptions options, WarningHandler warn)
    : state_(new State{options, std::move(warn)}) {}
Merger::~Merger() = default;

void Merger::add(const std::string& name, Profile profile) {
  const MergeOptions& options = state_->options;
  BuildCheck& builds = state_->builds;
  std::list<ProfileSum>& sums = state_->sums;
  const auto refuse_if = [&](const std::optional<std::string>& reason, const ProfileSum& earlier) {
    if (reason) fail("cannot merge {} with {}: {}", name, earlier.name(), *reason);
  };
  const bool had_benchmarks = std::exchange(state_->has_benchmarks, !profile.benchmarks.empty());
  if (!sums.empty() && (had_benchmarks != state_->has_benchmarks ||
                        (had_benchmarks && !sums.front().has_events_of(profile)))) {
    refuse_if("benchmarks go only with benchmarks that have the same events", sums.front());
  }
  if (!options.force) {
    if (!sums.empty()) refuse_if(builds.difference(profile), sums.front());
    builds.remember(profile);
  }
  if (state_->repeats_a_run(profile)) state_->warn(name + " repeats a run, which will count twice");
  for (ProfileSum& sum : sums) sum.match_fractions(name, profile);
  const auto sum =
      std::ranges::find_if(sums, [&](const ProfileSum& s) { return s.has_events_of(profile); });
  if (sum == sums.end()) {
    sums.emplace_back(name, std::move(profile));
    return;
  }
  refuse_if(sum->different_data(profile), *sum);
  if (!options.force) refuse_if(sum->different_setting(profile), *sum);
  sum->add(name, profile);
}

Profile Merger::finish() {
  std::vector<NamedProfile> kinds;
  for (ProfileSum& sum : state_->sums) kinds.push_back({sum.name(), sum.finish()});
  state_->sums.clear();
  return kinds.size() == 1 ? std::move(kinds.front().profile) : join_profiles(std::move(kinds));
}

}  // namespace tally
