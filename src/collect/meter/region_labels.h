#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "collect/meter/meter_memory.h"
#include "profile/profile_builder.h"

namespace tally {

// Tells a sampler which region a thread was in when it was sampled. Create it before the program
// starts, and ask soon after each sample, since a thread remembers only its latest regions.
class RegionLabels {
public:
  explicit RegionLabels(ProfileBuilder& builder);

  // `time` is by CLOCK_MONOTONIC.
  RegionId region_at(uint32_t tid, uint64_t time);

  // Adds the regions' entries to the profile, and to `notes` what was unbalanced or lost.
  void finish(std::vector<std::string>& notes);

private:
  void find_new_threads();
  meter::Ref<meter::Scope> scope_at(const meter::Timeline& timeline, uint64_t time);
  RegionId region_of(meter::Ref<meter::Scope> scope);

  ProfileBuilder& builder_;
  std::vector<std::string> notes_;
  std::unique_ptr<MeterMemory> memory_;
  meter::Ref<meter::Thread> newest_thread_;
  // By thread and start time, since an exec starts another timeline.
  std::map<std::pair<uint32_t, uint64_t>, meter::Ref<meter::Timeline>> timelines_;
  std::unordered_map<uint32_t, RegionId> regions_;  // by scope
  uint64_t unlabelled_samples_ = 0;
};

}  // namespace tally
