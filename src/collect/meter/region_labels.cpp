#include "collect/meter/region_labels.h"

#include <algorithm>

#include "base/text.h"
#include "collect/meter/regions.h"

namespace tally {
namespace {

template <typename Word>
Word load_acquire(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

}  // namespace

RegionLabels::RegionLabels(ProfileBuilder& builder)
    : builder_(builder), memory_(memory_for_regions({}, notes_)) {
  if (memory_) memory_->header().wants_timelines = true;
}

RegionId RegionLabels::region_at(uint32_t tid, uint64_t time) {
  if (!memory_) return {};
  try {
    find_new_threads();
    auto latest = timelines_.upper_bound({tid, time});
    if (latest == timelines_.begin() || (--latest)->first.first != tid) return {};
    if (latest->second) return region_of(scope_at(memory_->at(latest->second), time));
    ++unlabelled_samples_;
  } catch (const Error&) {
    ++unlabelled_samples_;
  }
  return {};
}

void RegionLabels::find_new_threads() {
  const meter::Ref<meter::Thread> newest{load_acquire(memory_->header().threads.units)};
  size_t seen = 0;
  for (auto ref = newest; ref != newest_thread_; ref = memory_->at(ref).next) {
    if (++seen > memory_->most_records()) MeterMemory::fail_as_damaged();
    const meter::Thread& thread = memory_->at(ref);
    timelines_[{thread.tid, thread.start_time}] = thread.timeline;
  }
  newest_thread_ = newest;
}

// The thread logs a stay before it changes `current`, so reading in the other order misses none.
meter::Ref<meter::Scope> RegionLabels::scope_at(const meter::Timeline& timeline, uint64_t time) {
  constexpr uint64_t capacity = meter::Timeline::capacity;
  const meter::Ref<meter::Scope> current{load_acquire(timeline.current.units)};
  const uint64_t written = load_acquire(timeline.stays_written);
  const uint64_t oldest = written - std::min(written, capacity - capacity / 16);
  uint64_t first_later = oldest;
  for (uint64_t end = written; first_later < end;) {
    const uint64_t middle = first_later + (end - first_later) / 2;
    if (timeline.stays[middle % capacity].end < time) {
      first_later = middle + 1;
    } else {
      end = middle;
    }
  }
  const auto scope =
      first_later == written ? current : timeline.stays[first_later % capacity].region;
  const bool was_overwritten = (oldest > 0 && first_later == oldest) ||
                               load_acquire(timeline.stays_written) - oldest >= capacity;
  if (!was_overwritten) return scope;
  ++unlabelled_samples_;
  return {};
}

RegionId RegionLabels::region_of(meter::Ref<meter::Scope> scope) {
  std::vector<meter::Ref<meter::Scope>> unknown;
  for (; scope && !regions_.contains(scope.units); scope = memory_->at(scope).parent) {
    if (unknown.size() > memory_->most_records()) MeterMemory::fail_as_damaged();
    unknown.push_back(scope);
  }
  RegionId region = scope ? regions_[scope.units] : RegionId{};
  for (; !unknown.empty(); unknown.pop_back()) {
    region = builder_.region(region, memory_->name_of(memory_->at(unknown.back())));
    regions_[unknown.back().units] = region;
  }
  return region;
}

void RegionLabels::finish(std::vector<std::string>& notes) {
  notes.insert(notes.end(), notes_.begin(), notes_.end());
  if (!memory_) return;
  Measurements measurements = read_regions(*memory_, {}, 0);
  measurements.event_names.clear();  // the samples have the costs
  const std::vector<ThreadId> unknown_threads(measurements.threads.size());
  for (const auto& more :
       {measurements.warnings, add_regions(builder_, measurements, unknown_threads)}) {
    notes.insert(notes.end(), more.begin(), more.end());
  }
  if (unlabelled_samples_ == 0) return;
  notes.push_back(
      fmt::format("The region of {} of the samples is unknown, so they count as outside.",
                  with_commas(unlabelled_samples_)));
}

}  // namespace tally
