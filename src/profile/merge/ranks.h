#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "profile/merge/appender.h"

namespace tally {

// Combines each function's spread over ranks, and keeps only the total of each rank.
class RankSpreads {
public:
  void add(const Profile& source, const IdMap<Function>& functions, const AppendedParts& parts);
  std::vector<RankSpread> rows() const;

private:
  // By event, function, whether it is inclusive and, for one rank's total, that rank. `ranks`
  // counts those that had a cost.
  std::map<std::tuple<uint32_t, FunctionId, bool, uint32_t>, RankSpread> spreads_;
};

}  // namespace tally
