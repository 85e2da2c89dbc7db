#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "profile/merge/appender.h"

namespace tally {

// Combines each function's spread over ranks, in memory that does not grow with their number.
class RankSpreads {
public:
  void add(const Profile& source, const IdMap<Function>& functions, const AppendedParts& parts);
  std::vector<RankSpread> rows() const;

private:
  // By event, function and whether it is inclusive. `ranks` counts those that had a cost.
  std::map<std::tuple<uint32_t, FunctionId, bool>, RankSpread> spreads_;
};

}  // namespace tally
