#include "runtime/papi/event_set.h"

#include <tally/papi/papi.h>

#include <algorithm>
#include <utility>

namespace tally::papi {

int EventSet::assign_component() {
  return std::exchange(has_component_, true) ? PAPI_EINVAL : PAPI_OK;
}

int EventSet::multiplex() {
  if (!has_component_) return PAPI_ENOCMP;
  if (is_running_) return PAPI_EISRUN;
  return std::exchange(is_multiplexed_, true) ? PAPI_EINVAL : PAPI_OK;
}

int EventSet::add(int code, const std::string& name) {
  if (is_running_) return PAPI_EISRUN;
  if (std::ranges::count(codes_, code) > 0) return PAPI_ECNFLCT;
  const std::optional<CountedEvent> event = CountedEvent::find(name, domain_);
  if (!event) return PAPI_ENOEVNT;
  std::vector<CountedEvent> more = events_;
  more.push_back(*event);
  if (!Counters::can_run(more, is_multiplexed_)) return PAPI_ECNFLCT;
  codes_.push_back(code);
  events_ = std::move(more);
  values_.push_back(0);
  has_component_ = true;
  return PAPI_OK;
}

int EventSet::remove(int code) {
  if (is_running_) return PAPI_EISRUN;
  const auto index = std::ranges::find(codes_, code) - codes_.begin();
  if (index == std::ssize(codes_)) return PAPI_EINVAL;
  codes_.erase(codes_.begin() + index);
  events_.erase(events_.begin() + index);
  values_.erase(values_.begin() + index);
  return PAPI_OK;
}

int EventSet::clear() {
  if (is_running_) return PAPI_EISRUN;
  *this = EventSet(domain_);
  return PAPI_OK;
}

int EventSet::start() {
  if (!has_component_) return PAPI_ENOCMP;
  if (events_.empty()) return PAPI_EINVAL;
  counters_ = std::make_unique<Counters>(events_, is_multiplexed_);
  if (!counters_->is_open()) return PAPI_ESYS;
  start_ = latest_ = counters_->blank_reading();
  owner_ = pthread_self();
  is_running_ = true;
  counters_->take_at_start(start_);
  return PAPI_OK;
}

int EventSet::update_values() {
  if (!has_component_) return PAPI_ENOCMP;
  if (!is_running_) return PAPI_OK;
  counters_->take_at_end(latest_);
  if (counters_->uses_engine() && !is_running_here()) return PAPI_ENOSUPP;
  for (size_t event = 0; event < values_.size(); ++event) {
    const std::optional<uint64_t> count = counters_->growth(event, start_, latest_);
    if (!count) return PAPI_ECLOST;
    values_[event] = static_cast<long long>(*count);
  }
  return PAPI_OK;
}

int EventSet::read(long long* values) {
  const int result = update_values();
  if (result == PAPI_OK && values != nullptr) std::ranges::copy(values_, values);
  return result;
}

int EventSet::accumulate(long long* values) {
  if (const int result = update_values(); result != PAPI_OK) return result;
  for (size_t event = 0; event < values_.size(); ++event) values[event] += values_[event];
  return reset();
}

int EventSet::reset() {
  if (!has_component_) return PAPI_ENOCMP;
  std::ranges::fill(values_, 0);
  if (!is_running_) return PAPI_OK;
  if (counters_->uses_engine() && !is_running_here()) return PAPI_ENOSUPP;
  counters_->take_at_start(start_);
  return PAPI_OK;
}

int EventSet::stop(long long* values) {
  if (has_component_ && !is_running_) return PAPI_ENOTRUN;
  const int result = read(values);
  forget_counters();
  return result;
}

void EventSet::forget_counters() {
  is_running_ = false;
  counters_.reset();
}

}  // namespace tally::papi
