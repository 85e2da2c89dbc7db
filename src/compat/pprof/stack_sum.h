#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compat/pprof/request.h"
#include "profile/profile_builder.h"

namespace tally {

// The costs that a request is about: one event, filtered, less the base, and with a function for
// each row.
class StackSum {
public:
  StackSum(const PprofRequest& request, const Profile& like, const Event& event);

  void add(Profile profile, size_t event, bool is_base);

  // Of everything that was added, before the filters.
  int64_t whole_total() const { return whole_total_; }
  // The profile's second event is the cost of the stacks that cost more in the base, and is there
  // only with `allow_negative`. Throws if --focus matched no function.
  Profile finish(bool allow_negative);

private:
  LocationId copy_location(const Profile& profile, const Location& location);
  FunctionId row_of(const Profile& profile, const Location& location, const Position& line);

  const PprofRequest& request_;
  Profile sum_;
  ProfileBuilder builder_{sum_};
  std::map<std::tuple<std::string, std::string, std::string>, FunctionId> rows_;
  std::map<StackId, int64_t> costs_;
  int64_t whole_total_ = 0;
  bool focus_has_matched_ = false;
};

// Of a row of costs of a StackSum's profile that allows negative ones.
inline int64_t net_cost(std::span<const uint64_t> costs) {
  return static_cast<int64_t>(costs[0]) - static_cast<int64_t>(costs[1]);
}

// "samples", or what else the costs count.
inline const std::string& unit_of(const Profile& sum) { return sum.events[0].name; }
// A cost in that unit.
std::string pprof_figure(const Profile& sum, int64_t cost);

}  // namespace tally
