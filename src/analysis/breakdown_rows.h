#pragma once

// What the files that make breakdowns share.

#include "analysis/breakdown.h"
#include "analysis/numbering.h"

namespace tally {

inline Breakdown empty_breakdown(const Profile& profile, Grouping by) {
  const size_t events = profile.events.size();
  return {by, {}, Costs(0, events), Costs(0, events), std::vector<bool>(events), profile.totals()};
}

// Gives each key one row of a breakdown.
class RowIndex {
public:
  explicit RowIndex(Breakdown& breakdown) : breakdown_(breakdown) {}

  template <typename Describe>
  uint32_t row(uint64_t key, Describe describe) {
    const auto [row, is_new] = rows_.number(key);
    if (is_new) {
      breakdown_.rows.push_back(describe());
      breakdown_.self.resize(breakdown_.rows.size());
    }
    return row;
  }

private:
  Breakdown& breakdown_;
  Numbering rows_;
};

// Rows for threads, processes or ranks.
Breakdown by_task(const Profile& profile, Grouping by);
Breakdown by_region(const Profile& profile);

}  // namespace tally
