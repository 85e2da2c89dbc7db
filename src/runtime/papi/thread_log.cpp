#include "runtime/papi/thread_log.h"

#include <tally/papi/papi.h>

#include <chrono>
#include <utility>

namespace tally::papi {

void ThreadLog::read_clocks(Reading& reading) {
  reading.nanoseconds = std::chrono::steady_clock::now().time_since_epoch().count();
  reading.ticks = meter::read_ticks();
}

Values ThreadLog::growth_since(const Reading& start) {
  if (counters_) counters_->take_at_end(latest_.counts);
  read_clocks(latest_);
  Values values{latest_.ticks - start.ticks, latest_.nanoseconds - start.nanoseconds};
  values.resize(clock_count + settings_.events.size());
  for (size_t event = 0; counters_ && event < settings_.events.size(); ++event) {
    values[clock_count + event] = counters_->growth(
        event, settings_.is_instant[event] ? first_ : start.counts, latest_.counts);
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
  if (!counters_) {
    counters_.emplace(settings_.events, settings_.is_multiplexed);  // a failure shows in readings
    first_ = latest_.counts = counters_->blank_reading();
    counters_->take_at_start(first_);
  }
  entries_.push_back({name, open_.empty() ? -1 : static_cast<long>(open_.back().entry)});
  open_.push_back({entries_.size() - 1, latest_});
  read_clocks(open_.back().start);
  counters_->take_at_start(open_.back().start.counts);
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
  if (!counters_) return PAPI_ENOEVNT;
  counters_.reset();
  for (OpenRegion& region : open_) {
    for (Counters::Reading::Group& group : region.start.counts.groups) group.is_valid = false;
  }
  return PAPI_OK;
}

}  // namespace tally::papi
