#pragma once

#include <pthread.h>

#include <memory>
#include <vector>

#include "runtime/papi/counters.h"

namespace tally::papi {

// One of PAPI's event sets. Its functions return PAPI's codes.
class EventSet {
public:
  explicit EventSet(int domain) : domain_(domain) {}

  int assign_component();
  int multiplex();
  int add(int code, const std::string& name);
  int remove(int code);
  int clear();

  int start();
  // `values` may be null for the last two.
  int read(long long* values);
  int accumulate(long long* values);
  int reset();
  int stop(long long* values);
  // A forked child has neither its parent's counters nor its totals.
  void forget_counters();

  const std::vector<int>& codes() const { return codes_; }
  bool has_component() const { return has_component_; }
  bool is_multiplexed() const { return is_multiplexed_; }
  bool is_running() const { return is_running_; }
  bool is_running_here() const { return is_running_ && pthread_equal(owner_, pthread_self()) != 0; }

private:
  int update_values();

  int domain_;
  bool has_component_ = false;
  bool is_multiplexed_ = false;
  bool is_running_ = false;
  pthread_t owner_{};
  std::vector<int> codes_;
  std::vector<CountedEvent> events_;
  std::unique_ptr<Counters> counters_;
  Counters::Reading start_;
  Counters::Reading latest_;
  std::vector<long long> values_;
};

}  // namespace tally::papi
