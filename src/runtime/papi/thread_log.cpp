#include "runtime/papi/thread_log.h"

#include <tally/papi/papi.h>

#include <chrono>
#include <utility>

namespace tally::papi {

void ThreadLog::start_counting() {
  const auto codes = settings_.groups();
  groups_.resize(codes.size());
  latest_.groups.resize(codes.size());
  for (size_t index = 0; index < codes.size(); ++index) {
    groups_[index].open(codes[index].data(), codes[index].size());  // a failure shows in readings
  }
  is_counting_ = true;
}

void ThreadLog::take(Reading& reading) const {
  for (size_t index = 0; index < groups_.size(); ++index) {
    reading.groups[index].is_valid = groups_[index].read(reading.groups[index].values);
  }
  reading.nanoseconds = std::chrono::steady_clock::now().time_since_epoch().count();
  reading.ticks = meter::read_ticks();
}

Values ThreadLog::growth_since(const Reading& start) {
  take(latest_);
  Values values{latest_.ticks - start.ticks, latest_.nanoseconds - start.nanoseconds};
  size_t group = 0;
  size_t first = meter::first_count;
  for (const auto& [recipe, is_instant] : settings_.events) {
    GroupReading growth = latest_.groups[group];
    for (size_t index = 0; index < meter::most_values && !is_instant; ++index) {
      growth.values[index] -= start.groups[group].values[index];
    }
    const uint64_t running = growth.values[meter::time_running];
    const uint64_t count = recipe.value_of(std::span(growth.values).subspan(first));
    values.emplace_back();
    if (growth.is_valid && start.groups[group].is_valid && running > 0) {
      values.back() = scale_count(count, growth.values[meter::time_enabled], running);
    }
    if (settings_.is_multiplexed) {
      ++group;
    } else {
      first += recipe.terms.size();
    }
  }
  return values;
}

std::vector<ThreadLog::OpenRegion>::iterator ThreadLog::find_open(const char* name,
                                                                  const char* call) {
  for (auto region = open_.end(); region != open_.begin();) {
    if (entries_[(--region)->entry].name == name) return region;
  }
  if (!std::exchange(has_warned_, true)) {
    print_warning(std::string("unbalanced region: ") + call + "(\"" + name +
                  "\") finds no open region of that name in its thread");
  }
  return open_.end();
}

int ThreadLog::begin(const char* name) {
  if (!is_counting_) start_counting();
  entries_.push_back({name, open_.empty() ? -1 : static_cast<long>(open_.back().entry)});
  open_.push_back({entries_.size() - 1, latest_});
  take(open_.back().start);
  return PAPI_OK;
}

int ThreadLog::read(const char* name) {
  const auto region = find_open(name, "PAPI_hl_read");
  if (region == open_.end()) return entries_.empty() ? PAPI_EMISC : PAPI_EINVAL;
  entries_[region->entry].reads.push_back(growth_since(region->start));
  return PAPI_OK;
}

int ThreadLog::end(const char* name) {
  const auto region = find_open(name, "PAPI_hl_region_end");
  if (region == open_.end()) return entries_.empty() ? PAPI_EMISC : PAPI_EINVAL;
  entries_[region->entry].total = growth_since(region->start);
  open_.erase(region);
  return PAPI_OK;
}

int ThreadLog::stop() {
  if (!std::exchange(is_counting_, false)) return PAPI_ENOEVNT;
  for (meter::ThreadCounters& group : groups_) group.close();
  for (OpenRegion& region : open_) {
    for (GroupReading& group : region.start.groups) group.is_valid = false;
  }
  return PAPI_OK;
}

}  // namespace tally::papi
