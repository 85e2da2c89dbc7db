#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/function_costs.h"
#include "compat/pprof/request.h"
#include "profile/profile_builder.h"

namespace tally {

// The costs that a request is about: one event, filtered, less the base, and with a function for
// each row. A negative cost is held in two's complement, so sums of them come out right.
class StackSum {
public:
  StackSum(const PprofRequest& request, const Profile& like, const Event& event);

  void add(Profile profile, size_t event, bool is_base);

  // Of everything that was added, before the filters.
  int64_t whole_total() const { return whole_total_; }
  // Throws if a pattern matched no function.
  Profile finish(bool allow_negative);

private:
  std::vector<bool> stacks_through(const Profile& profile, const FunctionPattern& pattern) const;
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

// FunctionCosts, without the bounds on inclusive costs that negative ones break.
FunctionCosts signed_costs(const Profile& sum);

inline int64_t as_signed(uint64_t cost) { return static_cast<int64_t>(cost); }

// "samples", or what else the costs count.
inline const std::string& unit_of(const Profile& sum) { return sum.events[0].name; }

}  // namespace tally
